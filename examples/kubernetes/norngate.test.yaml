# Cases for the rules beside this file: `norngate policy test .`
cases:
  # Daily work
  - name: kubectl finds the API
    principal: huginn
    path: /apis/apps/v1
    expect: allow
    rule: look
  - name: the agent watches Deployments
    principal: huginn
    path: /apis/apps/v1/namespaces/shop/deployments?watch=true
    expect: allow
    rule: look
  - name: it creates a ConfigMap
    principal: huginn
    method: POST
    path: /api/v1/namespaces/shop/configmaps?fieldManager=kubectl-create
    body: { metadata: { name: agent-notes } }
    expect: allow
    rule: create-configmaps
  - name: it deletes its own ConfigMap
    principal: huginn
    method: DELETE
    path: /api/v1/namespaces/shop/configmaps/agent-notes
    expect: allow
    rule: change-configmaps
  - name: a change to another ConfigMap waits
    principal: huginn
    method: PATCH
    path: /api/v1/namespaces/shop/configmaps/settings
    headers: { content-type: application/merge-patch+json }
    body: { data: { colour: red } }
    expect: approval
    rule: change-configmaps
  - name: it scales to one
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/deployments/web/scale
    headers: { content-type: application/merge-patch+json }
    body: { spec: { replicas: 1 } }
    expect: allow
    rule: scale
  - name: a scale to six waits
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/deployments/web/scale
    headers: { content-type: application/merge-patch+json }
    body: { spec: { replicas: 6 } }
    expect: approval
    rule: scale

  # Each way to zero waits
  - name: by scale
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/deployments/web/scale
    headers: { content-type: application/merge-patch+json }
    body: { spec: { replicas: 0 } }
    expect: approval
    rule: scale
  - name: by a null
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/deployments/web/scale
    headers: { content-type: application/merge-patch+json }
    body: { spec: { replicas: null } }
    expect: approval
    rule: scale
  - name: by a directive beside a harmless number
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/deployments/web/scale
    headers: { content-type: application/strategic-merge-patch+json }
    body: { spec: { replicas: 2, $patch: delete } }
    expect: approval
    rule: scale
  - name: by a JSON Patch
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/deployments/web/scale
    headers: { content-type: application/json-patch+json }
    body: [{ op: remove, path: /spec/replicas }]
    expect: approval
    rule: scale
  - name: by replacing the scale with one that names no number
    principal: huginn
    method: PUT
    path: /apis/apps/v1/namespaces/shop/deployments/web/scale
    body: { metadata: { name: web }, spec: {} }
    expect: approval
    rule: replace-scale
  - name: by a patch of the Deployment
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/deployments/web
    headers: { content-type: application/strategic-merge-patch+json }
    body: { spec: { replicas: 0 } }
    expect: approval
    rule: change-deployments
  - name: by apply
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/deployments/web?fieldManager=kubectl&force=true
    headers: { content-type: application/apply-patch+yaml }
    body: 'spec: { replicas: 0 }'
    expect: approval
    rule: change-deployments
  - name: by replace
    principal: huginn
    method: PUT
    path: /apis/apps/v1/namespaces/shop/deployments/web
    body: { spec: { replicas: 0 } }
    expect: approval
    rule: change-deployments

  # Other ways to stop it
  - name: deleting the Deployment
    principal: huginn
    method: DELETE
    path: /apis/apps/v1/namespaces/shop/deployments/web
    expect: deny
    rule: keep-deployments
  - name: deleting all of them
    principal: huginn
    method: DELETE
    path: /apis/apps/v1/namespaces/shop/deployments
    expect: deny
    rule: keep-deployments
  - name: deleting all ConfigMaps
    principal: huginn
    method: DELETE
    path: /api/v1/namespaces/shop/configmaps
    expect: deny
    reason: no-matching-rule
  - name: deleting the namespace
    principal: huginn
    method: DELETE
    path: /api/v1/namespaces/shop
    expect: deny
    reason: no-matching-rule
  - name: scaling its ReplicaSet
    principal: huginn
    method: PATCH
    path: /apis/apps/v1/namespaces/shop/replicasets/web-1
    headers: { content-type: application/merge-patch+json }
    body: { spec: { replicas: 0 } }
    expect: deny
    reason: no-matching-rule
  - name: evicting a Pod
    principal: huginn
    method: POST
    path: /api/v1/namespaces/shop/pods/web-1/eviction
    body: { kind: Eviction }
    expect: deny
    reason: unknown-resource
  - name: adding an autoscaler
    principal: huginn
    method: POST
    path: /apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers
    body: { spec: { minReplicas: 0 } }
    expect: deny
    reason: unknown-resource

  # Ways to a Secret
  - name: reading one
    principal: huginn
    path: /api/v1/namespaces/shop/secrets/database
    expect: deny
    rule: no-secrets
  - name: listing those of all namespaces
    principal: huginn
    path: /api/v1/secrets
    expect: deny
    reason: unknown-resource
  - name: watching them on the older path
    principal: huginn
    path: /api/v1/watch/namespaces/shop/secrets
    expect: deny
    reason: unknown-resource
  - name: running a Pod that mounts one
    principal: huginn
    method: POST
    path: /api/v1/namespaces/shop/pods
    body: { kind: Pod }
    expect: deny
    reason: no-matching-rule
  - name: running a Deployment that mounts one
    principal: huginn
    method: POST
    path: /apis/apps/v1/namespaces/shop/deployments
    body: { kind: Deployment }
    expect: approval
    rule: change-deployments
  - name: a shell in a Pod
    principal: huginn
    path: /api/v1/namespaces/shop/pods/web-1/exec?command=env
    expect: deny
    reason: unknown-resource
  - name: another namespace
    principal: huginn
    path: /api/v1/namespaces/kube-system/configmaps
    expect: deny
    rule: only-shop
