# Cases for the rules beside this file: `norngate policy test .`
cases:
  # Daily work
  - name: the agent reads a file
    principal: huginn
    path: /repos/acme/shop/contents/docs%2Fguide.md
    expect: allow
    rule: read
  - name: it follows a link to the next page
    principal: huginn
    path: /repositories/123456/issues?page=2
    expect: allow
    rule: read
  - name: it opens an issue
    principal: huginn
    method: POST
    path: /repos/acme/shop/issues
    body: { title: The basket is slow }
    expect: allow
    rule: propose
  - name: it makes a branch of its own
    principal: huginn
    method: POST
    path: /repos/acme/shop/git/refs
    body: { ref: refs/heads/agent/basket }
    expect: allow
    rule: own-branches
  - name: it writes there
    principal: huginn
    method: PUT
    path: /repos/acme/shop/contents/src%2Fbasket.ts
    body: { branch: agent/basket, content: YQ== }
    expect: allow
    rule: own-files
  - name: a merge waits, in capitals too
    principal: huginn
    method: PUT
    path: /repos/ACME/Shop/pulls/7/merge
    body: { sha: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa }
    expect: approval
    rule: merge
  - name: another repository is closed
    principal: huginn
    path: /repos/acme/Vault
    expect: deny
    rule: only-shop
  - name: also by its number
    principal: huginn
    path: /repositories/654321/issues
    expect: deny
    reason: unknown-resource

  # Other ways to the default branch
  - name: a merge that names no commit
    principal: huginn
    method: PUT
    path: /repos/acme/shop/pulls/7/merge
    body: { merge_method: squash }
    expect: deny
    reason: schema-violation
  - name: a merge by the repository's number
    principal: huginn
    method: PUT
    path: /repositories/123456/pulls/7/merge
    body: { sha: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa }
    expect: deny
    reason: unknown-resource
  - name: a merge without a pull request
    principal: huginn
    method: POST
    path: /repos/acme/shop/merges
    body: { base: main, head: agent/a }
    expect: deny
    reason: unknown-resource
  - name: a merge by GraphQL
    principal: huginn
    method: POST
    path: /graphql
    body: { query: mutation }
    expect: deny
    reason: unknown-resource
  - name: updating a pull request whose head is that branch
    principal: huginn
    method: PUT
    path: /repos/acme/shop/pulls/7/update-branch
    expect: deny
    reason: unknown-resource
  - name: moving its ref
    principal: huginn
    method: PATCH
    path: /repos/acme/shop/git/refs/heads/main
    body: { sha: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa }
    expect: deny
    reason: unknown-resource
  - name: a tag, which may start a release
    principal: huginn
    method: POST
    path: /repos/acme/shop/git/refs
    body: { ref: refs/tags/v2 }
    expect: deny
    reason: no-matching-rule
  - name: writing to it by name
    principal: huginn
    method: PUT
    path: /repos/acme/shop/contents/a.md
    body: { branch: main, content: YQ== }
    expect: deny
    reason: no-matching-rule
  - name: writing to it by naming none
    principal: huginn
    method: PUT
    path: /repos/acme/shop/contents/a.md
    body: { content: YQ== }
    expect: deny
    reason: no-matching-rule
  - name: a body that is not sent as JSON
    principal: huginn
    method: PUT
    path: /repos/acme/shop/contents/a.md
    headers: { content-type: application/x-www-form-urlencoded }
    body: branch=agent/a
    expect: deny
    rule: only-json
  - name: a workflow that pushes
    principal: huginn
    method: PUT
    path: /repos/acme/shop/contents/.github%2Fworkflows%2Fpush.yaml
    body: { branch: agent/a, content: YQ== }
    expect: deny
    rule: no-workflows
