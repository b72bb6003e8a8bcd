# yaml-language-server: $schema=../../docs/workflow.schema.json
name: reconcile
description: Matches a ledger's invoices with a bank's payments to the cent, and writes a workbook.
inputs:
  ledger: { type: string, default: ledger.csv } # 01/05/2026 and 1250.00
  bank: { type: string, default: bank.csv } # 05.01.2026 and 1.250,00
steps:
  - id: match
    type: stream
    config:
      from:
        csv:
          path: "${{ inputs.ledger }}"
          # Stated, since an export that ends before the 13th of a month would leave it open.
          date_order: mdy
          # Such amounts are exact and show both decimals. A fraction of a cent fails the step.
          types: { issued: date, amount: "decimal(12,2)" }
      stages:
        - rename: { invoice: reference, amount: billed }
        # Otherwise a payment would count for each copy of an invoice.
        - over: { by: [reference], values: { copies: count() } }
        - check: { the invoice is in the ledger twice: copies == 1 }
        - join:
            from:
              csv:
                path: "${{ inputs.bank }}"
                date_order: dmy
                decimal: ","
                thousands: "."
                types: { booked: date, amount: "decimal(12,2)" }
                metadata: true # adds _line
            stages:
              # Payers write INV-1001, INV1001 or inv 1001. An entry that names no
              # invoice, such as a fee, gets a reference of its own and so stays apart.
              - set:
                  number: regex_extract(purpose, `(?i)\binv[- ]?(\d+)`, 1)
                  reference: 'number != nil ? "INV-" + number : "bank line " + string(_line)'
              # One row for each reference, so that instalments add up.
              - aggregate:
                  by: [reference]
                  values: { paid: sum(amount), payments: count(), last_paid: max(booked) }
            on: reference
            how: full # keeps what only one side has, with nulls for the other
        - set:
            difference: (paid ?? 0) - (billed ?? 0)
            status: >-
              billed == nil ? "not in the ledger" :
              difference == 0 ? "matched" :
              paid == nil ? "unpaid" :
              payments == 2 and paid == 2 * billed ? "paid twice" :
              difference < 0 ? "underpaid" : "overpaid"
      # Outputs with one path are the sheets of one workbook.
      to:
        - xlsx: { path: reconciliation.xlsx, sheet: Matches }
          stages:
            - filter: status == "matched"
            - select: [reference, account, issued, billed, payments, last_paid]
        - xlsx: { path: reconciliation.xlsx, sheet: Breaks }
          stages:
            - filter: status != "matched"
            - select: [reference, status, account, issued, billed, paid, difference, last_paid]
        - xlsx: { path: reconciliation.xlsx, sheet: By month }
          stages:
            # A payment counts in the month of its invoice, if it has one.
            - set: { month: 'format_date(issued ?? last_paid, "%Y-%m")' }
            - aggregate:
                by: [month]
                values:
                  billed: sum(billed)
                  paid: sum(paid)
                  difference: sum(difference)
                  breaks: 'sum(status == "matched" ? 0 : 1)'
            - sort: [month]
outputs:
  matches: "${{ steps.match.output.outputs[0].written }}"
  breaks: "${{ steps.match.output.outputs[1].written }}"
