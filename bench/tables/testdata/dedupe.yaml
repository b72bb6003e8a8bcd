name: dedupe
inputs:
  keys: { type: integer }
  every: { type: string, default: 1s }
steps:
  - id: first
    type: stream
    config:
      from: { csv: ../orders.csv }
      stages:
        - set: { key: "id % ${{ inputs.keys }}" }
        - dedupe: [key]
        - select: [id, price]
      to: { csv: out.csv }
      checkpoint_every: "${{ inputs.every }}"
