# An agent, huginn, looks after the namespace "shop" with kubectl. An operator, sigrun, approves.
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
  roles: [operator, 'norngate:viewer']
  apiKeys: []
---
apiVersion: norngate.io/v1
kind: Realm
metadata: { name: cluster }
spec:
  hosts: [127.0.0.1, localhost]
  upstream: https://127.0.0.1:6443
  tls: { ca: cluster-ca }
  credential: { prefix: 'Bearer ', secret: cluster-token }
  keyless: true # kubectl cannot send an Idempotency-Key
  errors: kubernetes # and prints only a Status
  resources: # any other path is refused: exec, logs, eviction, proxies, RBAC and the rest
    - type: discovery
      path:
        - /version
        - /api
        - /api/v1
        - /apis
        - /apis/{group}
        - /apis/{group}/{version}
        - /openapi/{document*}
    - type: namespace
      path: /api/v1/namespaces/{namespace}
    - type: status
      path:
        - /api/v1/namespaces/{namespace}/pods
        - /api/v1/namespaces/{namespace}/pods/{name}
        - /api/v1/namespaces/{namespace}/events
        - /apis/apps/v1/namespaces/{namespace}/replicasets
        - /apis/apps/v1/namespaces/{namespace}/replicasets/{name}
      stream: &watch { maxDuration: 15m }
    - type: configmaps
      path: /api/v1/namespaces/{namespace}/configmaps
      query: &options [fieldManager, fieldValidation, force, timeout]
      stream: *watch
      sandbox: &dry-run # the API server rehearses each write itself
        mode: dry-run
        query: { dryRun: All }
        ignore:
          - /status
          - /metadata/resourceVersion
          - /metadata/generation
          - /metadata/managedFields
          - /metadata/annotations/deployment.kubernetes.io~1revision
        invariants:
          # The garbage collector deletes an object whose owner does not exist.
          - name: no-new-owner
            expr: >-
              after == null || !has(after.metadata.ownerReferences) ||
              (before != null && after.metadata.ownerReferences == before.metadata.ownerReferences)
    - type: configmap
      path: /api/v1/namespaces/{namespace}/configmaps/{name}
      query: *options
      sandbox: *dry-run
    - type: deployments
      path: /apis/apps/v1/namespaces/{namespace}/deployments
      query: *options
      stream: *watch
      sandbox: *dry-run
    - type: deployment
      path: /apis/apps/v1/namespaces/{namespace}/deployments/{name}
      query: *options
      sandbox: *dry-run
    - type: scale
      path: /apis/apps/v1/namespaces/{namespace}/deployments/{name}/scale
      query: *options
      sandbox: *dry-run
    - type: secret
      path:
        - /api/v1/namespaces/{namespace}/secrets
        - /api/v1/namespaces/{namespace}/secrets/{name}
      query: *options
      redact: [/data, /stringData, /metadata/annotations] # a refused write is recorded too
---
apiVersion: norngate.io/v1
kind: Policy
metadata: { name: cluster }
spec:
  rules:
    - name: only-shop
      effect: deny
      when: resource.type != "discovery" && resource.params["namespace"] != "shop"
      message: Agents work in the namespace shop only.
    - name: look
      effect: allow
      roles: [agent]
      resources:
        [discovery, namespace, status, configmaps, configmap, deployments, deployment, scale]
      actions: [read]
    - name: no-secrets
      effect: deny
      resources: [secret]
      message: Secrets are not for agents.

    - name: create-configmaps
      effect: allow
      roles: [agent]
      resources: [configmaps]
      actions: [write]
      limit: { max: 100, per: 24h }
    - name: change-configmaps
      effect: allow
      roles: [agent]
      resources: [configmap]
      actions: [write, delete]
      approval:
        approvers: [operator]
        standing: resource.params.name.startsWith("agent-")

    # Only the very patch that `kubectl scale` sends needs nobody. A null, a "$patch" directive or
    # a JSON Patch can each mean zero without saying so.
    - name: scale
      effect: allow
      roles: [agent]
      resources: [scale]
      actions: [write]
      when: request.method == "PATCH"
      approval:
        approvers: [operator]
        standing: '[1, 2, 3, 4, 5].exists(n, request.body == {"spec": {"replicas": n}})'
    - name: replace-scale
      effect: allow
      roles: [agent]
      resources: [scale]
      actions: [write]
      when: request.method == "PUT"
      approval: { approvers: [operator] }
    # Whoever writes a Deployment can stop it, and can run code that reads the namespace's Secrets.
    - name: change-deployments
      effect: allow
      roles: [agent]
      resources: [deployments, deployment]
      actions: [write]
      approval: { approvers: [operator] }
    - name: keep-deployments
      effect: deny
      resources: [deployments, deployment]
      actions: [delete]
      message: Agents do not delete Deployments. Ask an operator.
