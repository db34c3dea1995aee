# An agent, huginn, works on the repository acme/shop in Gitea. A maintainer, sigrun, approves merges.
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
  roles: [maintainer, 'norngate:viewer']
  apiKeys: []
---
apiVersion: norngate.io/v1
kind: Realm
metadata: { name: gitea }
spec:
  hosts: [127.0.0.1, localhost]
  upstream: http://localhost:3000 # as in Gitea's ROOT_URL, with which its links begin
  credential: { prefix: 'token ', secret: git-token }
  keyless: true # these clients send no Idempotency-Key
  rewriteLinks: true # so the next page, too, is asked of the gate
  # Any other path is refused: git itself, hooks, keys, settings, reviews, patches and the rest.
  # Each schema is closed, as Gitea reads "Branch" for "branch".
  resources:
    - type: repository
      path:
        - /api/v1/repos/{owner}/{repo}
        - /api/v1/repos/{owner}/{repo}/commits
        - /api/v1/repos/{owner}/{repo}/contents
        - /api/v1/repos/{owner}/{repo}/issues/{number}
        - /api/v1/repos/{owner}/{repo}/pulls/{number}
        - /api/v1/repos/{owner}/{repo}/pulls/{number}/files
        - /api/v1/repos/{owner}/{repo}/branches/{branch*}
      params: { number: '[1-9][0-9]*' }
      caseInsensitive: true
      encodedSlashes: true
    - type: issues
      path:
        - /api/v1/repos/{owner}/{repo}/issues
        - /api/v1/repos/{owner}/{repo}/issues/{number}/comments
      params: { number: '[1-9][0-9]*' }
      caseInsensitive: true
      schema:
        type: object
        properties: { title: &text { type: string }, body: *text }
        additionalProperties: false
    - type: pulls
      path: /api/v1/repos/{owner}/{repo}/pulls
      caseInsensitive: true
      schema:
        type: object
        properties: { title: *text, body: *text, head: *text, base: *text }
        additionalProperties: false
    - type: branches
      path: /api/v1/repos/{owner}/{repo}/branches
      caseInsensitive: true
      schema:
        type: object
        properties: { new_branch_name: *text, old_ref_name: *text }
        additionalProperties: false
    - type: file
      path: /api/v1/repos/{owner}/{repo}/contents/{file*}
      caseInsensitive: true
      encodedSlashes: true
      schema:
        type: object
        properties: { branch: *text, content: *text, message: *text, sha: *text }
        additionalProperties: false
    - type: merge
      path: /api/v1/repos/{owner}/{repo}/pulls/{number}/merge
      params: { number: '[1-9][0-9]*' }
      caseInsensitive: true
      schema:
        type: object
        properties:
          Do: { enum: [merge, rebase, squash] }
          # Gitea refuses the merge if the branch has moved on from the commit that was approved.
          head_commit_id: { type: string, pattern: '^[0-9a-f]{40,64}$' }
        required: [Do, head_commit_id]
        additionalProperties: false
---
apiVersion: norngate.io/v1
kind: Policy
metadata: { name: gitea }
spec:
  rules:
    - name: only-shop
      effect: deny
      when: resource.params.owner != "acme" || resource.params.repo != "shop"
      message: Agents work on acme/shop only.
    - name: read
      effect: allow
      roles: [agent]
      actions: [read]
    # In a form, Gitea knows the fields by other names: it would miss "branch", and take the default.
    - name: only-json
      effect: deny
      actions: [write, delete]
      when: '!request.headers["content-type"].matches("^application/json(; charset=utf-8)?$")'
      message: Send application/json.
    - name: propose
      effect: allow
      roles: [agent]
      resources: [issues, pulls]
      actions: [write]
      limit: { max: 200, per: 24h }
    - name: own-branches
      effect: allow
      roles: [agent]
      resources: [branches]
      actions: [write]
      when: request.body.new_branch_name.matches("^agent/[\\w-]+$")
    - name: own-files
      effect: allow
      roles: [agent]
      resources: [file]
      actions: [write, delete]
      when: has(request.body.branch) && request.body.branch.matches("^agent/[\\w-]+$")
    - name: no-workflows
      effect: deny
      resources: [file]
      actions: [write, delete]
      when: resource.params.file.matches("\\.(gitea|github)/")
      message: A workflow runs with the repository's secrets, on any branch. Ask a maintainer.
    - name: merge
      effect: allow
      roles: [agent]
      resources: [merge]
      actions: [write]
      approval: { approvers: [maintainer] }
