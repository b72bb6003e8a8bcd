# Each step reads only the inputs and the first step.
name: everything
description: A step of each type, and an action of each family.
metadata: { owner: ops }
inputs: { n: { type: integer, default: 1, minimum: 0, enum: [1, 2] } }
timeout: 1h
on_timeout: suspend
on_complete: { action: workflow.notify, params: { message: done } }
on_error: { action: workflow.log, params: { level: error, message: "${{ error.message }}" } }
outputs: { id: "${{ steps.first.uuid }}" }
steps:
  - { id: first, action: crypto.uuid }
  - id: post
    action: http.post
    depends_on: [first]
    condition: inputs.n > 0
    timeout: 1m
    retry: { max: 2, backoff: linear, delay: 1s, max_delay: 5s, jitter: 0.5 }
    on_error: { strategy: ignore }
    params:
      url: http://localhost/x
      query: { a: [1] }
      headers: { X-A: b }
      body: { a: 1 }
      body_encoding: form
      auth: { type: basic, username: a, password: b }
      max_redirects: 1
  - { id: shell, action: shell.exec, params: { command: sh, args: [-c, date], env: { A: b }, max_memory: 1GB } }
  - { id: write, action: fs.write, params: { path: a, content: b, mode: "0600" } }
  - { id: schema, action: assert.schema, params: { data: 1, schema: { type: integer } } }
  - { id: match, action: assert.matches, params: { value: a, pattern: a } }
  - { id: expr, action: expr.eval, params: { expression: n + data, data: 1 } }
  - { id: jq, action: jq.eval, params: { expression: .a } }
  - { id: query, action: sql.query, params: { database: a.db, sql: select $1, args: [1] } }
  - { id: child, action: workflow.run, params: { template_name: a, version: 1, params: { n: 1 } } }
  - { id: note, action: workflow.context, params: { action: update, data: { a: 1 } } }
  - id: branch
    type: condition
    config:
      expression: inputs.n
      branches:
        1:
          - { id: a, action: crypto.uuid, on_error: { strategy: fallback_step, fallback_step: b } }
          - { id: b, action: crypto.uuid }
      default: [{ id: a, type: wait, config: { signal: go } }]
  - { id: each, type: loop, config: { over: [1], concurrency: 2, max_iter: 3, body: [{ id: a, type: wait, config: { duration: 1s } }] } }
  - { id: poll, type: loop, config: { mode: until, condition: "true", body: [{ id: a, action: crypto.uuid }] } }
  - { id: race, type: parallel, config: { mode: race, branches: [[{ id: a, action: crypto.uuid }]] } }
  - id: ask
    type: reasoning
    config: { prompt_context: "Go?", options: [{ id: a, description: b }, c], data_inject: { n: inputs.n }, timeout: 1h, fallback: a, target_agent: ops }
  - id: rows
    type: stream
    config:
      from: { csv: { path: a.csv, types: { a: int } } }
      stages:
        - filter: a > 1
        - call: { action: crypto.hash, params: { data: "${{ row.a }}" }, into: h, retry: { max: 1 } }
      to: [{ jsonl: b.jsonl, stages: [{ select: [a] }] }]
      on_bad_row: { to: { csv: bad.csv } }
