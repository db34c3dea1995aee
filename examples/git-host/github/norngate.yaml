# An agent, huginn, works on the repository acme/shop on GitHub. A maintainer, sigrun, approves merges.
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
metadata: { name: github }
spec:
  hosts: [127.0.0.1, localhost]
  upstream: https://api.github.com
  credential: { prefix: 'Bearer ', secret: git-token }
  forwardHeaders: [x-github-api-version]
  keyless: true # Octokit sends no Idempotency-Key
  rewriteLinks: true # so the next page, too, is asked of the gate
  resources: # any other path is refused: GraphQL, hooks, keys, settings, reviews and the rest
    - type: repository
      path:
        - /repos/{owner}/{repo}
        - /repos/{owner}/{repo}/commits
        - /repos/{owner}/{repo}/issues/{number}
        - /repos/{owner}/{repo}/pulls/{number}
        - /repos/{owner}/{repo}/pulls/{number}/files
        - /repos/{owner}/{repo}/branches
        - /repos/{owner}/{repo}/git/ref/{ref*}
      params: { number: '[1-9][0-9]*' }
      caseInsensitive: true
      encodedSlashes: true
    - type: next-page # GitHub's links name a repository by its number
      path: /repositories/{id}/{list*}
      params:
        id: '123456' # the "id" in GET /repos/acme/shop
        list: branches|commits|issues|pulls|issues/[0-9]+/comments|pulls/[0-9]+/files
    - type: issues
      path: ['/repos/{owner}/{repo}/issues', '/repos/{owner}/{repo}/issues/{number}/comments']
      params: { number: '[1-9][0-9]*' }
      caseInsensitive: true
      schema:
        type: object
        properties: { title: &text { type: string }, body: *text }
        additionalProperties: false
    - type: pulls
      path: /repos/{owner}/{repo}/pulls
      caseInsensitive: true
      schema:
        type: object
        properties: { title: *text, body: *text, head: *text, base: *text }
        additionalProperties: false
    - type: branches
      path: /repos/{owner}/{repo}/git/refs
      caseInsensitive: true
      schema:
        type: object
        properties: { ref: *text, sha: *text }
        additionalProperties: false
    - type: file
      path: /repos/{owner}/{repo}/contents/{file*}
      caseInsensitive: true
      encodedSlashes: true
      schema:
        type: object
        properties: { branch: *text, content: *text, message: *text, sha: *text }
        additionalProperties: false
    - type: merge
      path: /repos/{owner}/{repo}/pulls/{number}/merge
      params: { number: '[1-9][0-9]*' }
      caseInsensitive: true
      schema:
        type: object
        properties:
          merge_method: { enum: [merge, rebase, squash] }
          # GitHub refuses the merge if the branch has moved on from the commit that was approved.
          sha: { type: string, pattern: '^[0-9a-f]{40,64}$' }
        required: [sha]
        additionalProperties: false
---
apiVersion: norngate.io/v1
kind: Policy
metadata: { name: github }
spec:
  rules:
    - name: only-shop
      effect: deny
      when: >-
        resource.type != "next-page" &&
        (resource.params.owner != "acme" || resource.params.repo != "shop")
      message: Agents work on acme/shop only.
    - name: read
      effect: allow
      roles: [agent]
      actions: [read]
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
      when: request.body.ref.matches("^refs/heads/agent/[\\w-]+$")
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
      when: resource.params.file.contains(".github/")
      message: A workflow runs with the repository's secrets, on any branch. Ask a maintainer.
    - name: merge
      effect: allow
      roles: [agent]
      resources: [merge]
      actions: [write]
      approval: { approvers: [maintainer] }
