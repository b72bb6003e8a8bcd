# yaml-language-server: $schema=../../docs/workflow.schema.json
name: export
description: Asks a service for an export, polls until it is ready, and downloads it.
inputs:
  api: { type: string, description: the address of the service }
  every: { type: string, default: 10s, description: the time between polls }
timeout: 2h
steps:
  - id: request
    action: http.post
    retry: { max: 3, delay: 1s }
    params:
      url: "${{ inputs.api }}/exports"
      headers: { Idempotency-Key: "${{ step.idempotency_key }}" }
      body: { day: "${{ workflow.date }}" }
  - id: poll
    type: loop
    config:
      mode: until
      condition: steps.state.body.ready
      max_iter: 500
      body:
        - { id: pause, type: wait, config: { duration: "${{ inputs.every }}" } }
        - id: state
          action: http.get
          retry: { max: 3, delay: 1s }
          params: { url: "${{ inputs.api }}/exports/${{ steps.request.body.id }}" }
  - id: download
    action: http.get
    depends_on: [poll]
    retry: { max: 3, delay: 1s }
    params:
      url: "${{ inputs.api }}/exports/${{ steps.request.body.id }}/file"
      save_to: "export-${{ workflow.date }}.csv"
on_error:
  action: workflow.notify
  params: { message: "the export failed at ${{ error.step }}: ${{ error.message }}" }
outputs:
  file: "export-${{ workflow.date }}.csv"
  polls: "${{ steps.poll.output.iterations }}"
