# yaml-language-server: $schema=../../docs/workflow.schema.json
name: contacts
description: Cleans a contact list, and sets aside the rows that need a person's eye.
inputs:
  file: { type: string, default: contacts.csv }
steps:
  - id: clean
    type: stream
    config:
      from: { csv: { path: "${{ inputs.file }}", types: string } }
      stages:
        - set: { email: lower(trim(email)), company: trim(company) }
        - check: { not an address: 'email matches "^[^@ ]+@[^@ ]+$"' }
        - dedupe: [email]
        - sort: [company]
      to: { csv: clean-contacts.csv }
      on_bad_row: { to: { jsonl: rejected-contacts.jsonl } }
  - id: warn
    action: workflow.log
    condition: steps.clean.rejected > 0
    params: { level: warn, message: "${{ steps.clean.rejected }} set aside in rejected-contacts.jsonl" }
outputs:
  kept: "${{ steps.clean.output.written }}"
