# A support agent, huginn, makes refunds in Stripe. A person in finance, sigrun, approves large ones.
# Amounts are in the smallest unit of the charge's currency: 5000 is 50 dollars.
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
  roles: [agent]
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
metadata: { name: stripe }
spec:
  hosts: [127.0.0.1, localhost]
  upstream: https://api.stripe.com
  credential: { prefix: 'Bearer ', secret: stripe-key }
  forwardHeaders: [stripe-version]
  idempotentFor: 23h # Stripe keeps a key for 24, so a write whose answer was lost can go again
  resources: # any other path is refused: credit notes, payouts, transfers, disputes and the rest
    - type: payment
      path: ['/v1/charges', '/v1/charges/{id}', '/v1/refunds/{id}']
      sensitivity: pii
    - type: refund
      path: /v1/refunds
      id: 'has(request.body.charge) ? request.body.charge : request.body.payment_intent'
      schema: # it also makes the form's amount a number
        type: object
        properties:
          charge: { type: string }
          payment_intent: { type: string }
          amount: { type: integer, minimum: 1 }
          # Not "fraudulent", which also puts the customer on a block list.
          reason: { enum: [duplicate, requested_by_customer] }
          metadata: { type: object, additionalProperties: { type: string } }
        required: [amount]
        not: { required: [charge, payment_intent] }
        additionalProperties: false
---
apiVersion: norngate.io/v1
kind: Policy
metadata: { name: stripe }
spec:
  rules:
    - name: look
      effect: allow
      roles: [agent]
      actions: [read]
    - name: no-expanding
      effect: deny
      actions: [read]
      when: request.query.exists(name, name.contains("expand"))
      message: Do not expand. It reads objects that you may not.
    # The gate drops these headers, so the call would go to another account than the agent meant.
    - name: one-account
      effect: deny
      when: '"stripe-account" in request.headers || "stripe-context" in request.headers'
      message: Agents work on this account only.
    - name: only-forms
      effect: deny
      actions: [write]
      when: request.headers["content-type"] != "application/x-www-form-urlencoded"
      message: Send a form, which is what Stripe reads.

    - name: refunds
      effect: allow
      roles: [agent]
      resources: [refund]
      actions: [write]
      approval:
        approvers: [finance]
        standing: request.body.amount <= 5000
      limit: { sum: request.body.amount, max: 2000000, per: 24h, by: tenant }
    # Or a large refund could pass as many small ones.
    - name: small-refunds
      effect: allow
      roles: [agent]
      resources: [refund]
      actions: [write]
      when: has(request.body.amount) && request.body.amount <= 5000
      limit: { sum: request.body.amount, max: 50000, per: 24h, by: principal }
    - name: name-the-amount
      effect: deny
      resources: [refund]
      actions: [write]
      when: '!has(request.body.amount)'
      message: Name the amount. Without one, Stripe refunds the whole charge.
    - name: no-huge-refunds
      effect: deny
      resources: [refund]
      actions: [write]
      when: has(request.body.amount) && request.body.amount > 1000000
      message: A refund this large is not for an agent to make. Hand it to finance.
