# A support agent, huginn, works on a CRM. A person in finance, sigrun, approves large refunds.
# `norngate up` runs a copy of this file, to which it adds a fresh API key for each of them.
apiVersion: norngate.io/v1
kind: GateConfig
metadata: { name: default }
spec:
  ingress:
    allowlist: [127.0.0.0/8]
    rateLimit: { unit: principal, tokens: 1000, refillPerSecond: 100 }
---
apiVersion: norngate.io/v1
kind: Tenant
metadata: { name: acme }
spec:
  approvalBudget: { units: 100, per: 24h } # how often people may be asked
---
apiVersion: norngate.io/v1
kind: Principal
metadata: { name: huginn }
spec:
  tenant: acme
  roles: [support-agent]
  spiffeId: spiffe://example.org/huginn
  apiKeys: [] # hashes from `norngate apikey new`
---
apiVersion: norngate.io/v1
kind: Principal
metadata: { name: sigrun }
spec:
  tenant: acme
  roles: [finance, 'norngate:viewer']
  apiKeys: []
---
apiVersion: norngate.io/v1
kind: Realm
metadata: { name: midgard }
spec:
  hosts: [app.norngate.com, localhost, 127.0.0.1]
  tenants: [acme]
  upstream: http://127.0.0.1:9000
  credential: { prefix: 'Bearer ', secret: crm-token } # the agent never sees it
  resources:
    - type: user-record
      path: /records/{id}
      sensitivity: pii
      schema: { type: object }
      sandbox: # each write is tried on a copy first
        mode: shadow
        methods: [POST, PUT, PATCH]
        mayChange: [/field, /email, /credit]
        invariants:
          - { name: credit-not-negative, expr: after.credit >= 0 }
    - type: refund
      path: /refunds
      schema:
        type: object
        properties:
          order: { type: string }
          amount: { type: number, exclusiveMinimum: 0 }
        required: [amount]
        additionalProperties: false
    - type: model # no rule names it, so nobody may touch it
      path: /models/{id}
---
apiVersion: norngate.io/v1
kind: Policy
metadata: { name: support }
spec:
  rules:
    - name: work-on-records
      effect: allow
      roles: [support-agent]
      resources: [user-record]
      actions: [read, write]
    - name: refunds
      effect: allow
      roles: [support-agent]
      resources: [refund]
      actions: [write]
      approval:
        approvers: [finance]
        standing: request.body.amount <= 50 # small ones need nobody
      limit: { sum: request.body.amount, max: 20000, per: 24h, by: principal }
    - name: no-huge-refunds
      effect: deny
      resources: [refund]
      actions: [write]
      when: request.body.amount > 10000
      message: A refund over 10,000 is not for an agent to make. Hand it to finance.
