# yaml-language-server: $schema=../../docs/workflow.schema.json
name: uptime
description: Checks a list of URLs, writes a report, and fails if any is down.
inputs:
  urls: { type: array, items: { type: string }, description: the addresses to check }
  report: { type: string, default: uptime.json }
steps:
  - id: probe
    type: loop
    config:
      over: inputs.urls
      concurrency: 8
      body:
        - id: get
          action: http.get
          params: { url: "${{ loop.item }}", timeout: 10s }
          retry: { max: 1, delay: 200ms }
          on_error: { strategy: ignore }
        - id: result
          action: jq.eval
          params:
            expression: .
            data: { url: "${{ loop.item }}", up: "${{ status('get') == 'completed' }}" }
  - id: down
    action: jq.eval
    params:
      expression: "[.[].result | select(.up | not) | .url]"
      data: "${{ steps.probe.output.results }}"
  - id: save
    action: fs.write
    params:
      path: "${{ inputs.report }}"
      content: { checked: "${{ steps.probe.output.iterations }}", down: "${{ steps.down.output.result }}" }
  - id: alarm
    action: workflow.fail
    depends_on: [save]
    condition: size(steps.down.result) > 0
    params: { reason: "down: ${{ steps.down.result.join(', ') }}" }
outputs:
  checked: "${{ steps.probe.output.iterations }}"
