# yaml-language-server: $schema=../../docs/workflow.schema.json
name: refunds
description: Totals a file of refunds, asks for approval above a limit, and then pays each one.
inputs:
  api: { type: string, description: the address of the payment service }
  file: { type: string, default: refunds.csv }
  limit: { type: number, default: 100 }
steps:
  - id: sum
    type: stream
    config:
      from: { csv: "${{ inputs.file }}" }
      stages:
        - aggregate: { values: { refunds: count(), amount: sum(amount) } }
      to: { json: refund-total.json }
  - id: read
    action: fs.read
    depends_on: [sum]
    params: { path: refund-total.json }
  - id: total
    action: jq.eval
    params: { expression: "fromjson | .[0]", data: "${{ steps.read.output.content }}" }
  - id: review
    type: reasoning
    condition: steps.total.result.amount > inputs.limit
    config:
      prompt_context: Pay ${{ steps.total.result.refunds }} refunds, ${{ steps.total.result.amount }} in all?
      options:
        - { id: approve, description: Pay them now }
        - { id: reject, description: Pay nothing }
      data_inject: { file: inputs.file }
      timeout: 2d
      fallback: reject
  - id: pay
    type: stream
    condition: status('review') == 'skipped' || steps.review.choice == 'approve'
    config:
      from: { csv: "${{ inputs.file }}" }
      stages:
        - call:
            action: http.post
            params:
              url: "${{ inputs.api }}/refunds"
              auth: { type: bearer, token: "${{ secrets.PAYMENTS_TOKEN }}" }
              headers: { Idempotency-Key: "${{ step.idempotency_key }}" }
              body: { order: "${{ row.order }}", amount: "${{ row.amount }}" }
            into: response
            workers: 4
            retry: { max: 3, delay: 1s }
        - set: { status: response.status_code }
        - drop: [response]
      to: { csv: paid-refunds.csv }
outputs:
  paid: "${{ status('pay') == 'completed' ? steps.pay.written : 0 }}"
