# yaml-language-server: $schema=../../docs/workflow.schema.json
name: archive
description: Loads each CSV file of a folder into one table, several at once. On Temporal the files spread over the workers.
inputs:
  folder: { type: string, default: orders }
steps:
  - id: files
    action: fs.list
    params: { path: "${{ inputs.folder }}", pattern: "*.csv" }
  - id: each
    type: loop
    config:
      over: steps.files.entries
      concurrency: 6
      body:
        - id: load
          type: stream
          retry: { max: 3, delay: 1s }
          config:
            from: { csv: "${{ loop.item.path }}" }
            stages:
              - set: { total: "round(price * quantity, 2)" }
            to: { sql: { database: "${{ secrets.WAREHOUSE }}", table: orders } }
  - id: rows
    action: jq.eval
    params: { expression: "map(.written) | add // 0", data: "${{ steps.each.output.results }}" }
outputs:
  files: "${{ steps.each.output.iterations }}"
  rows: "${{ steps.rows.output.result }}"
