# An agent, huginn, uses the tools of MCP's reference server. An operator, sigrun, approves.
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
metadata: { name: tools }
spec:
  hosts: [127.0.0.1, localhost]
  upstream: http://127.0.0.1:3001
  protocol: mcp
  routeTimeout: 60s # for the longest call
  # credential: { prefix: 'Bearer ', secret: mcp-token }
---
apiVersion: norngate.io/v1
kind: Policy
metadata: { name: tools }
spec:
  rules: # a tool that none names is refused: get-env, and any that the server gains later
    - name: one-endpoint
      effect: deny
      when: request.path != "/mcp"
      message: The server is at /mcp.
    - name: sessions
      effect: allow
      roles: [agent]
      resources: [mcp]
      # Resources and prompts can give away what a refused tool would. "" is a reply to the server,
      # its stream, or the end of a session.
      when: >-
        request.mcp.method in ["", "initialize", "ping", "tools/list"] ||
        request.mcp.method.startsWith("notifications/")
    - name: harmless-tools
      effect: allow
      roles: [agent]
      resources: [tool]
      when: resource.id in ["echo", "get-sum", "trigger-long-running-operation"]
    # If the argument is missing or is no number, the condition fails, and that denies too.
    - name: no-long-operations
      effect: deny
      resources: [tool]
      when: >-
        resource.id == "trigger-long-running-operation" && (request.mcp.arguments.duration > 30 ||
        has(request.mcp.arguments.steps) && !(request.mcp.arguments.steps in [1, 2, 3, 4, 5, 10]))
      message: An operation may take 30 seconds at most, in 1 to 5 or 10 steps. Ask for a shorter one.
    - name: tools-that-change-the-server
      effect: allow
      roles: [agent]
      resources: [tool]
      when: resource.id == "toggle-simulated-logging"
      approval: { approvers: [operator] }
