# Cases for the rules beside this file: `norngate policy test .`
cases:
  # Daily work
  - name: the agent reads a file
    principal: huginn
    path: /api/v1/repos/acme/shop/contents/docs%2Fguide.md
    expect: allow
    rule: read
  - name: it opens an issue
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/issues
    body: { title: The basket is slow }
    expect: allow
    rule: propose
  - name: it makes a branch of its own
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/branches
    body: { new_branch_name: agent/basket }
    expect: allow
    rule: own-branches
  - name: it writes there
    principal: huginn
    method: PUT
    path: /api/v1/repos/acme/shop/contents/src%2Fbasket.ts
    body: { branch: agent/basket, content: YQ== }
    expect: allow
    rule: own-files
  - name: it opens a pull request
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/pulls
    body: { title: Faster, head: agent/basket, base: main }
    expect: allow
    rule: propose
  - name: a merge waits
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/pulls/7/merge
    body: { Do: merge, head_commit_id: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa }
    expect: approval
    rule: merge
  - name: and so it does in capitals
    principal: huginn
    method: POST
    path: /api/v1/repos/ACME/Shop/pulls/7/merge
    body: { Do: merge, head_commit_id: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa }
    expect: approval
    rule: merge
  - name: another repository is closed
    principal: huginn
    path: /api/v1/repos/acme/Vault
    expect: deny
    rule: only-shop

  # Other ways to the default branch
  - name: a merge that names no commit
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/pulls/7/merge
    body: { Do: merge }
    expect: deny
    reason: schema-violation
  - name: a merge past the branch's protection
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/pulls/7/merge
    body: { Do: merge, head_commit_id: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, force_merge: true }
    expect: deny
    reason: schema-violation
  - name: updating a pull request whose head is that branch
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/pulls/7/update
    expect: deny
    reason: unknown-resource
  - name: giving an approved pull request another base
    principal: huginn
    method: PATCH
    path: /api/v1/repos/acme/shop/pulls/7
    body: { base: release }
    expect: deny
    reason: no-matching-rule
  - name: writing to it by name
    principal: huginn
    method: PUT
    path: /api/v1/repos/acme/shop/contents/a.md
    body: { branch: main, content: YQ== }
    expect: deny
    reason: no-matching-rule
  - name: writing to it by naming none
    principal: huginn
    method: PUT
    path: /api/v1/repos/acme/shop/contents/a.md
    body: { content: YQ== }
    expect: deny
    reason: no-matching-rule
  - name: deleting from it
    principal: huginn
    method: DELETE
    path: /api/v1/repos/acme/shop/contents/a.md
    body: { sha: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa }
    expect: deny
    reason: no-matching-rule
  - name: naming it in capitals beside the agent's own
    principal: huginn
    method: PUT
    path: /api/v1/repos/acme/shop/contents/a.md
    body: { branch: agent/a, Branch: main, content: YQ== }
    expect: deny
    reason: body-ambiguous
  - name: writing on to a new branch
    principal: huginn
    method: PUT
    path: /api/v1/repos/acme/shop/contents/a.md
    body: { branch: agent/a, new_branch: release, content: YQ== }
    expect: deny
    reason: schema-violation
  - name: a form, in which Gitea overlooks the branch
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/contents/a.md
    headers: { content-type: application/x-www-form-urlencoded }
    body: branch=agent/a&content=YQ
    expect: deny
    rule: only-json
  - name: many files at once
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/contents
    body: { files: [] }
    expect: deny
    reason: no-matching-rule
  - name: a patch
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/diffpatch
    body: { content: '' }
    expect: deny
    reason: unknown-resource
  - name: renaming a branch
    principal: huginn
    method: PATCH
    path: /api/v1/repos/acme/shop/branches/agent%2Fa
    body: { name: main }
    expect: deny
    reason: no-matching-rule
  - name: choosing another default
    principal: huginn
    method: PATCH
    path: /api/v1/repos/acme/shop
    body: { default_branch: agent/a }
    expect: deny
    reason: no-matching-rule
  - name: git push
    principal: huginn
    method: POST
    path: /acme/shop.git/git-receive-pack
    expect: deny
    reason: unknown-resource
  - name: adding a key to push with
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/keys
    body: { read_only: false }
    expect: deny
    reason: unknown-resource
  - name: a workflow that pushes
    principal: huginn
    method: POST
    path: /api/v1/repos/acme/shop/contents/.gitea%2Fworkflows%2Fpush.yaml
    body: { branch: agent/a, content: YQ== }
    expect: deny
    rule: no-workflows
  - name: moving a workflow away
    principal: huginn
    method: PUT
    path: /api/v1/repos/acme/shop/contents/a.md
    body: { branch: agent/a, from_path: .gitea/workflows/ci.yaml, content: YQ== }
    expect: deny
    reason: schema-violation
