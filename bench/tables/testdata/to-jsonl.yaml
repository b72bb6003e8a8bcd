name: to-jsonl
steps:
  - id: price
    type: stream
    config:
      from: { csv: ../orders.csv }
      stages:
        - filter: status == "paid"
        - set: { total: "round(price * quantity, 2)" }
      to: { jsonl: out.jsonl }
