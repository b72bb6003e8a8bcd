name: sort
inputs:
  memory: { type: integer }
steps:
  - id: rank
    type: stream
    config:
      from: { csv: ../orders.csv }
      stages:
        - sort: { by: [region, -price], memory: "${{ inputs.memory }}" }
      to: { csv: out.csv }
