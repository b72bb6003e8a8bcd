# yaml-language-server: $schema=../../docs/workflow.schema.json
name: backup
description: Packs a folder into a dated archive, checks it, and deletes all but the newest few.
inputs:
  folder: { type: string, description: the folder to save }
  to: { type: string, default: backups }
  keep: { type: integer, minimum: 1, default: 7 }
steps:
  - id: pack
    action: shell.exec
    timeout: 1h
    params:
      command: tar
      args: [-czf, "backup-${{ workflow.run_id }}.part", -C, "${{ inputs.folder }}", .]
  - id: verify
    action: shell.exec
    depends_on: [pack]
    params: { command: gzip, args: [-t, "backup-${{ workflow.run_id }}.part"] }
  - id: publish
    action: fs.move
    depends_on: [verify]
    params:
      src: "backup-${{ workflow.run_id }}.part"
      dst: "${{ inputs.to }}/backup-${{ workflow.date }}.tar.gz"
      create_dirs: true
  - id: archives
    action: fs.list
    depends_on: [publish]
    params: { path: "${{ inputs.to }}", pattern: "backup-*.tar.gz" }
  - id: old
    action: jq.eval
    params:
      expression: ".keep as $keep | [.names | sort | .[:-$keep][]]"
      data: { names: "${{ steps.archives.entries.map(e, e.name) }}", keep: "${{ inputs.keep }}" }
  - id: rotate
    type: loop
    config:
      over: steps.old.result
      body:
        - { id: delete, action: fs.delete, params: { path: "${{ inputs.to }}/${{ loop.item }}" } }
outputs:
  archive: "${{ steps.publish.output.dst }}"
  deleted: "${{ steps.rotate.output.iterations }}"
