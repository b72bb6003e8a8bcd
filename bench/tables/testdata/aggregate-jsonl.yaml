name: aggregate-jsonl
steps:
  - id: sum
    type: stream
    config:
      from: { jsonl: ../orders.jsonl }
      stages:
        - filter: status == "paid"
        - set: { total: "round(price * quantity, 2)" }
        - aggregate: { by: [region], values: { revenue: sum(total), orders: count() } }
      to: { csv: out.csv }
