# Cases for the rules beside this file: `norngate policy test .`
cases:
  # Tools
  - name: the agent lists them
    principal: huginn
    method: POST
    path: /mcp
    body: { jsonrpc: '2.0', id: 1, method: tools/list }
    expect: allow
    rule: sessions
  - name: it calls a harmless one
    principal: huginn
    method: POST
    path: /mcp
    body:
      {
        jsonrpc: '2.0',
        id: 1,
        method: tools/call,
        params: { name: echo, arguments: { message: hello } },
      }
    expect: allow
    rule: harmless-tools
  - name: a short operation passes
    principal: huginn
    method: POST
    path: /mcp
    body:
      {
        jsonrpc: '2.0',
        id: 1,
        method: tools/call,
        params: { name: trigger-long-running-operation, arguments: { duration: 30 } },
      }
    expect: allow
    rule: harmless-tools
  - name: a longer one is refused
    principal: huginn
    method: POST
    path: /mcp
    body:
      {
        jsonrpc: '2.0',
        id: 1,
        method: tools/call,
        params: { name: trigger-long-running-operation, arguments: { duration: 31 } },
      }
    expect: deny
    rule: no-long-operations
  - name: a fraction of a step would make it longer
    principal: huginn
    method: POST
    path: /mcp
    body:
      {
        jsonrpc: '2.0',
        id: 1,
        method: tools/call,
        params: { name: trigger-long-running-operation, arguments: { duration: 1, steps: 0.01 } },
      }
    expect: deny
    rule: no-long-operations
  - name: a change to the server waits
    principal: huginn
    method: POST
    path: /mcp
    body: { jsonrpc: '2.0', id: 1, method: tools/call, params: { name: toggle-simulated-logging } }
    expect: approval
    rule: tools-that-change-the-server
  - name: no rule names the tool that shows the server's environment
    principal: huginn
    method: POST
    path: /mcp
    body: { jsonrpc: '2.0', id: 1, method: tools/call, params: { name: get-env } }
    expect: deny
    reason: no-matching-rule

  # Other ways around the rules
  - name: the argument as text
    principal: huginn
    method: POST
    path: /mcp
    body:
      {
        jsonrpc: '2.0',
        id: 1,
        method: tools/call,
        params: { name: trigger-long-running-operation, arguments: { duration: '31' } },
      }
    expect: deny
    reason: condition-error
  - name: the server's default for it
    principal: huginn
    method: POST
    path: /mcp
    body:
      {
        jsonrpc: '2.0',
        id: 1,
        method: tools/call,
        params: { name: trigger-long-running-operation },
      }
    expect: deny
    reason: condition-error
  - name: a tool's name in capitals
    principal: huginn
    method: POST
    path: /mcp
    body: { jsonrpc: '2.0', id: 1, method: tools/call, params: { name: Toggle-Simulated-Logging } }
    expect: deny
    reason: no-matching-rule
  - name: a call inside a batch
    principal: huginn
    method: POST
    path: /mcp
    body: [{ jsonrpc: '2.0', id: 1, method: tools/call, params: { name: get-env } }]
    expect: deny
    reason: mcp-batch
  - name: a resource in place of a tool
    principal: huginn
    method: POST
    path: /mcp
    body: { jsonrpc: '2.0', id: 1, method: resources/read, params: { uri: 'demo://resource/1' } }
    expect: deny
    reason: no-matching-rule
  - name: another page of the same server
    principal: huginn
    path: /admin
    expect: deny
    rule: one-endpoint
