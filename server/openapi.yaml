openapi: 3.1.0
info:
  title: Millrace
  version: "1"
  description: >-
    Defines, starts, watches and steers workflows. Integers keep all 64 bits.
    Later versions may add routes, parameters, fields and kinds of event.
servers:
  - { url: ../.., description: Where the server is mounted }
security:
  - token: []

paths:
  /health:
    get:
      operationId: health
      summary: Say whether the journal can be read
      security: []
      responses:
        "200":
          description: It can.
          content: { application/json: { schema: { type: object, required: [status], properties: { status: { const: ok } } } } }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/openapi.json:
    get:
      operationId: describeAPI
      summary: Get this document
      responses:
        "200":
          description: This document.
          content: { application/json: { schema: { type: object } } }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/workflows:
    get:
      operationId: listWorkflows
      summary: List the latest version of each workflow, by name
      responses:
        "200":
          description: The workflows.
          content:
            application/json:
              schema:
                type: object
                required: [workflows]
                properties: { workflows: { type: array, items: { $ref: "#/components/schemas/Workflow" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: define
      summary: Store a workflow as the next version of its name
      description: Defining the latest version again adds none.
      requestBody: { $ref: "#/components/requestBodies/Draft" }
      responses:
        "201": { $ref: "#/components/responses/Workflow" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/validate:
    post:
      operationId: validate
      summary: Report every mistake in a workflow, and store nothing
      requestBody: { $ref: "#/components/requestBodies/Draft" }
      responses:
        "200":
          description: The verdict. A valid workflow may have warnings.
          content:
            application/json:
              schema:
                type: object
                required: [valid, problems]
                properties:
                  valid: { type: boolean }
                  problems: { $ref: "#/components/schemas/Problems" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/workflows/{name}:
    get:
      operationId: showWorkflow
      summary: Get one version of a workflow
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/version"
      responses:
        "200": { $ref: "#/components/responses/Workflow" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/workflows/{name}/graph:
    get:
      operationId: drawWorkflow
      summary: Draw a workflow
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/format"
      responses:
        "200": { $ref: "#/components/responses/Graph" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs:
    get:
      operationId: listRuns
      summary: List runs, newest first
      parameters:
        - { name: workflow, in: query, schema: { type: string } }
        - { name: status, in: query, description: "States, with commas between them.", schema: { type: string } }
        - { name: label, in: query, description: "name=value. A run must have all that are given.", schema: { type: array, items: { type: string } } }
        - { name: since, in: query, description: Only runs that started then or later., schema: { $ref: "#/components/schemas/Time" } }
        - { name: until, in: query, description: Only runs that started before then. A page may then be short or empty and still have a next one., schema: { $ref: "#/components/schemas/Time" } }
        - { name: children, in: query, description: Also the runs that other runs started., schema: { type: boolean, default: false } }
        - $ref: "#/components/parameters/before"
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 50 } }
      responses:
        "200":
          description: A page of runs.
          content:
            application/json:
              schema:
                type: object
                required: [runs]
                properties:
                  runs: { type: array, items: { $ref: "#/components/schemas/RunInfo" } }
                  next: { $ref: "#/components/schemas/Next" }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: start
      summary: Start a run
      description: The run is durable before the answer is sent, and goes on if the client leaves.
      parameters:
        - { name: wait, in: query, description: Answer when the run has ended or is suspended., schema: { type: boolean, default: false } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [workflow]
              additionalProperties: false
              properties:
                workflow: { type: string }
                version: { type: integer, minimum: 0, description: By default the latest. }
                id:
                  type: string
                  minLength: 1
                  description: Repeating a start with the same id, workflow and inputs gives the first run. With other ones it is a 409.
                inputs: { description: "An object for a workflow file; for Go code, its input type." }
                labels: { $ref: "#/components/schemas/Labels" }
      responses:
        "200": { $ref: "#/components/responses/Run" }
        "201":
          description: The run is accepted. After `wait`, this means that the wait was cut short, as by a shutdown.
          content: { application/json: { schema: { $ref: "#/components/schemas/RunID" } } }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}:
    get:
      operationId: showRun
      summary: Get a run's status
      parameters:
        - $ref: "#/components/parameters/id"
        - { name: steps_from, in: query, description: The number of steps to leave out., schema: { type: integer, minimum: 0, default: 0 } }
        - { name: steps_limit, in: query, schema: { type: integer, minimum: 0, maximum: 10000, default: 1000 } }
        - { name: steps_only, in: query, description: "Page through only the steps that have failed, or whose failure was ignored.", schema: { enum: [failed, ignored] } }
      responses:
        "200": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}/events:
    get:
      operationId: events
      summary: Get a page of a run's events, or follow them
      parameters:
        - $ref: "#/components/parameters/id"
        - { name: after, in: query, description: Only events whose seq is above this., schema: { type: integer, minimum: 0, default: 0 } }
        - { name: limit, in: query, description: The size of a page., schema: { type: integer, minimum: 1, maximum: 1000, default: 1000 } }
        - { name: Last-Event-ID, in: header, description: Takes the place of `after`., schema: { type: integer } }
      responses:
        "200":
          description: >-
            A page, unless the request accepts text/event-stream. In the stream each event is unnamed and has its seq as id.
            An event named `end` says that the run has ended, and one named `failure` holds an error.
            After any other end, reconnect with Last-Event-ID.
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties:
                  events: { type: array, items: { $ref: "#/components/schemas/Event" } }
                  next: { type: integer, description: "The `after` of the next page, if there is one." }
            text/event-stream: { schema: { type: string } }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}/steps/{step}:
    get:
      operationId: showStep
      summary: Get one step of a run or of its child runs
      parameters:
        - $ref: "#/components/parameters/id"
        - { name: step, in: path, required: true, description: "A full id, or a path into a child run such as `billing~approve`.", schema: { type: string } }
      responses:
        "200":
          description: The step as it stands.
          content: { application/json: { schema: { $ref: "#/components/schemas/Step" } } }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}/logs:
    get:
      operationId: logs
      summary: Get a page of what the steps of a run and of its child runs have printed and logged
      parameters:
        - $ref: "#/components/parameters/id"
        - { name: step, in: query, description: Only this step and all that is nested in it., schema: { type: string } }
        - { name: cursor, in: query, description: The `next` of the page before., schema: { type: string } }
        - { name: limit, in: query, description: A page also ends after 1 MiB of text., schema: { type: integer, minimum: 1, maximum: 10000, default: 1000 } }
      responses:
        "200":
          description: The lines, in the order in which they came.
          content:
            application/json:
              schema:
                type: object
                required: [lines, next, more, live]
                properties:
                  lines: { type: array, items: { $ref: "#/components/schemas/LogLine" } }
                  next: { type: string, description: The cursor after these lines. It stays good when the run is resumed or retried. }
                  more: { type: boolean, description: Further lines are there already. }
                  live: { type: boolean, description: "Further lines can come, since the run is at work." }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}/steering:
    get:
      operationId: showSteering
      summary: Say which ways of steering a run this server would not refuse now
      description: It reads the run's workflow again and compares it, so ask when the run has changed, and do not poll.
      parameters: [$ref: "#/components/parameters/id"]
      responses:
        "200":
          description: What can be done.
          content: { application/json: { schema: { $ref: "#/components/schemas/Steering" } } }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}/streams:
    get:
      operationId: runStreams
      summary: Get the progress of a run's stream steps
      parameters: [$ref: "#/components/parameters/id"]
      responses:
        "200": { $ref: "#/components/responses/Streams" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}/graph:
    get:
      operationId: drawRun
      summary: Draw a run with the state of its steps
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/format"
      responses:
        "200": { $ref: "#/components/responses/Graph" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}/signal:
    post:
      operationId: signal
      summary: Send a signal, for the step that waits for it now or later
      parameters: [$ref: "#/components/parameters/id"]
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [name], additionalProperties: false, properties: { name: { type: string }, payload: {} } }
      responses: &steered
        "202": { $ref: "#/components/responses/Recorded" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/runs/{id}/decide:
    post:
      operationId: decide
      summary: Answer a decision
      parameters: [$ref: "#/components/parameters/id"]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [step, choice]
              additionalProperties: false
              properties:
                step: { type: string, description: As the run's decisions name it. }
                choice: { type: string }
                reasoning: { type: string }
                data: {}
                decided_by: { type: string }
      responses: *steered

  /api/v1/runs/{id}/skip:
    post:
      operationId: skip
      summary: Give a step up, so that its dependants go on
      description: A failed or cancelled run is retried without the step.
      parameters: [$ref: "#/components/parameters/id"]
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [step], additionalProperties: false, properties: { step: { type: string } } }
      responses: *steered

  /api/v1/runs/{id}/retry:
    post:
      operationId: retry
      summary: Go on with a failed or cancelled run, from the steps that did not finish
      parameters: [$ref: "#/components/parameters/id"]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                fresh:
                  type: boolean
                  description: >-
                    Drop those steps' checkpoints. A call stage, an HTTP output or a JetStream output then sends
                    every row again, under a new idempotency key.
                update:
                  type: boolean
                  description: >-
                    Go on with the run's file as it is now, or with the latest version of its stored workflow.
                    If a finished step is in the way, the error has `reasons` and `from`.
                from:
                  type: array
                  items: { type: string }
                  description: The full ids of steps to run again, with all that depend on them. The run may have completed.
      responses: *steered

  /api/v1/runs/{id}/resume:
    post:
      operationId: resume
      summary: Go on with a run that was interrupted, or suspended by its timeout
      parameters: [$ref: "#/components/parameters/id"]
      responses: *steered

  /api/v1/runs/{id}/cancel:
    post:
      operationId: cancel
      summary: Cancel a run and its child runs
      parameters: [$ref: "#/components/parameters/id"]
      responses: *steered

  /api/v1/decisions:
    get:
      operationId: listDecisions
      summary: List the decisions that runs are waiting for
      parameters:
        - $ref: "#/components/parameters/before"
        - { name: limit, in: query, description: How many unfinished runs to look at., schema: { type: integer, minimum: 1, maximum: 1000, default: 1000 } }
      responses:
        "200":
          description: A page, which may be empty and still have a next one.
          content:
            application/json:
              schema:
                type: object
                required: [decisions]
                properties:
                  decisions:
                    type: array
                    items:
                      allOf: [$ref: "#/components/schemas/Decision"]
                      required: [run, workflow]
                      properties: { run: { type: string }, workflow: { type: string } }
                  next: { $ref: "#/components/schemas/Next" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/events:
    get:
      operationId: searchEvents
      summary: Search the events of all runs, from the newest run, and those of each run in order
      description: One request reads at most 200 runs and 50,000 events.
      parameters:
        - { name: workflow, in: query, schema: { type: string } }
        - { name: run, in: query, schema: { type: string } }
        - { name: kind, in: query, description: The kind of an event., schema: { type: string } }
        - { name: status, in: query, description: How the run or the step has ended., schema: { enum: [completed, failed, cancelled, suspended, skipped] } }
        - { name: agent, in: query, description: Who started the run., schema: { type: string } }
        - { name: since, in: query, description: Only events of then or later., schema: { $ref: "#/components/schemas/Time" } }
        - { name: until, in: query, description: Only events before then., schema: { $ref: "#/components/schemas/Time" } }
        - $ref: "#/components/parameters/before"
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
      responses:
        "200":
          description: A page, which may be empty and still have a next one.
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties:
                  events: { type: array, items: { $ref: "#/components/schemas/Event" } }
                  next: { $ref: "#/components/schemas/Next" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/agents:
    get:
      operationId: listAgents
      summary: List who has started runs, defined workflows, or been asked for or given a decision
      description: It looks at the latest 2,000 runs for who started them, and at 200 for their decisions.
      responses:
        "200":
          description: The agents, the last seen first.
          content:
            application/json:
              schema:
                type: object
                required: [agents, partial]
                properties:
                  agents: { type: array, items: { $ref: "#/components/schemas/Agent" } }
                  partial: { type: boolean, description: Older runs were left out. }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/streams:
    get:
      operationId: listStreams
      summary: Get the progress of the streams that the server's program runs outside any workflow
      responses:
        "200": { $ref: "#/components/responses/Streams" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/streams/{name}/pause:
    post:
      operationId: pauseStream
      summary: Make the sources of a stream outside any workflow wait
      parameters: [$ref: "#/components/parameters/name"]
      responses: &steeredStream
        "200":
          description: The stream as it now stands.
          content: { application/json: { schema: { $ref: "#/components/schemas/Stream" } } }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/streams/{name}/resume:
    post:
      operationId: resumeStream
      summary: Let a paused stream go on
      parameters: [$ref: "#/components/parameters/name"]
      responses: *steeredStream

  /api/v1/schedules:
    get:
      operationId: listSchedules
      summary: List the schedules, by name
      responses:
        "200":
          description: The schedules.
          content:
            application/json:
              schema:
                type: object
                required: [schedules]
                properties: { schedules: { type: array, items: { $ref: "#/components/schemas/Schedule" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: addSchedule
      summary: Run a stored workflow's latest version at set times
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/ScheduleSpec" } } }
      responses:
        "201": { $ref: "#/components/responses/Schedule" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/schedules/{name}:
    get:
      operationId: showSchedule
      summary: Get one schedule
      parameters: [$ref: "#/components/parameters/name"]
      responses:
        "200": { $ref: "#/components/responses/Schedule" }
        default: { $ref: "#/components/responses/Failure" }
    patch:
      operationId: editSchedule
      summary: Change a schedule
      description: A field that is left out or empty stays as it is. `inputs` replaces all the inputs, and `name` renames it.
      parameters: [$ref: "#/components/parameters/name"]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/ScheduleChange" } } }
      responses:
        "200": { $ref: "#/components/responses/Schedule" }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: removeSchedule
      summary: Remove a schedule, and leave its runs
      parameters: [$ref: "#/components/parameters/name"]
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/schedules/{name}/pause:
    post:
      operationId: pauseSchedule
      summary: Stop firing a schedule
      parameters: [$ref: "#/components/parameters/name"]
      responses: &rescheduled
        "200": { $ref: "#/components/responses/Schedule" }
        default: { $ref: "#/components/responses/Failure" }

  /api/v1/schedules/{name}/resume:
    post:
      operationId: resumeSchedule
      summary: Fire a paused schedule again, from now on
      parameters: [$ref: "#/components/parameters/name"]
      responses: *rescheduled

components:
  securitySchemes:
    token: { type: http, scheme: bearer }

  parameters:
    id: { name: id, in: path, required: true, schema: { type: string } }
    name: { name: name, in: path, required: true, schema: { type: string } }
    version: { name: version, in: query, description: By default the latest., schema: { type: integer, minimum: 0 } }
    format: { name: format, in: query, schema: { enum: [svg, text, mermaid], default: svg } }
    before: { name: before, in: query, description: The `next` of the page before., schema: { type: string } }

  requestBodies:
    Draft:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [definition]
            additionalProperties: false
            properties:
              name: { type: string, description: May be left out if the file has one. }
              definition:
                type: [string, object]
                description: >-
                  The text of a workflow file, or an object. An object with a name, outputs, a definition or typed inputs
                  is a whole file. Any other is the `definition` of an OPCODE file, and has OPCODE's defaults.
              description: { type: string }
              input_schema: { type: object }
              defined_by: { type: string }
              based_on:
                type: object
                description: The stored version that was edited. The new one keeps its folder, which is `workflow.dir`.
                required: [name]
                additionalProperties: false
                properties: { name: { type: string }, version: { type: integer, description: By default the latest. } }
              if_latest:
                type: integer
                description: Storing is a 409 unless this is still the latest version of the name. 0 expects a new name.

  responses:
    Failure:
      description: >-
        400 the request is refused, 401 no token, 403 wrong Host or Origin, 404 not found, 405 wrong method,
        409 it clashes with the present state, 413 too large, 415 not JSON, 500 the journal or the server has failed, 503 try again.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [message]
                properties:
                  message: { type: string }
                  problems: { $ref: "#/components/schemas/Problems" }
                  reasons: { type: array, items: { type: string }, description: Why a retry cannot take the edited workflow. }
                  from: { type: array, items: { type: string }, description: The `from` with which it can. }
    Recorded:
      description: It is durable, and the run's owner acts on it.
      content: { application/json: { schema: { $ref: "#/components/schemas/RunID" } } }
    Run:
      description: The run as it stands.
      content: { application/json: { schema: { $ref: "#/components/schemas/Run" } } }
    Workflow:
      description: The workflow.
      content:
        application/json:
          schema:
            allOf: [$ref: "#/components/schemas/Workflow"]
            required: [input_schema, text, warnings]
            properties:
              input_schema: { type: [object, "null"], description: Null for Go code. }
              text: { type: string, description: Empty for Go code. }
              warnings: { $ref: "#/components/schemas/Problems" }
    Graph:
      description: The drawing.
      content:
        application/json:
          schema: { type: object, required: [format, graph], properties: { format: { type: string }, graph: { type: string } } }
    Streams:
      description: The latest report of each stream. They come about once a second.
      content:
        application/json:
          schema: { type: object, required: [streams], properties: { streams: { type: array, items: { $ref: "#/components/schemas/Stream" } } } }
    Schedule:
      description: The schedule.
      content: { application/json: { schema: { $ref: "#/components/schemas/Schedule" } } }

  schemas:
    Time: { type: string, format: date-time }
    Count: { type: integer, format: int64 }
    Next: { type: string, description: "The `before` of the next page, if there is one." }
    Labels: { type: object, additionalProperties: { type: string } }
    RunID:
      type: object
      required: [id]
      properties:
        id: { type: string }
        repeated: { type: boolean, description: "Only after a start without `wait`: the run was there already." }
        warnings: { type: array, items: { type: string }, description: "Only after a retry: what it does a second time, or leaves as it was." }
    RunState: { enum: [running, suspended, completed, failed, cancelled] }
    StepState: { enum: [pending, running, suspended, completed, skipped, failed, cancelled] }
    StepType:
      description: >-
        What the engine does for the step, whether it comes from Go or from a file. A file's action or stream is a
        task, its condition a branch, its loop and parallel go by their mode, its wait is a sleep or an await, its
        reasoning a decision, and workflow.run a child.
      enum: [task, branch, for_each, while, until, parallel, race, sleep, await, decision, child, function, patch]

    Problems:
      type: array
      items:
        type: object
        required: [message]
        properties:
          file: { type: string }
          line: { type: integer }
          column: { type: integer }
          message: { type: string }
          warning: { type: boolean }

    Workflow:
      type: object
      required: [name, version, latest, description]
      properties:
        name: { type: string }
        version: { type: integer, description: "From 1, or 0 for one that the server's program has registered." }
        latest: { type: integer }
        description: { type: string }
        defined_at: { $ref: "#/components/schemas/Time" }
        defined_by: { type: string }
        problem: { type: string, description: Why this server cannot run it. }

    RunInfo:
      type: object
      required: [id, workflow, status, started_at, live]
      properties:
        id: { type: string }
        workflow: { type: string }
        version: { type: string, description: Of a Go workflow. }
        status: { $ref: "#/components/schemas/RunState" }
        key: { type: string }
        parent: { type: string }
        labels: { $ref: "#/components/schemas/Labels" }
        started_at: { $ref: "#/components/schemas/Time" }
        ended_at: { $ref: "#/components/schemas/Time" }
        live: { type: boolean, description: A process owns it. One that is running and neither live nor queued was interrupted. }
        queued: { type: boolean, description: It waits to begin. }

    Run:
      allOf: [$ref: "#/components/schemas/RunInfo"]
      required: [input, outputs, error, steps, steps_total, decisions, signals]
      properties:
        input: {}
        outputs: {}
        context: { type: object }
        error:
          type: [object, "null"]
          required: [step, message]
          properties: { step: { type: string }, message: { type: string } }
        earlier_errors: { $ref: "#/components/schemas/EarlierErrors" }
        elapsed_ns: { $ref: "#/components/schemas/Elapsed" }
        queued: { type: boolean }
        stalled: { type: string, description: Why a run written in Go waits for other code. }
        undone: { type: boolean, description: "Steps have been taken back, so it cannot be retried." }
        steps: { type: array, items: { $ref: "#/components/schemas/Step" } }
        steps_total: { type: integer }
        steps_failed: { type: integer }
        steps_ignored: { type: integer, description: The steps that are skipped because their failure was ignored. }
        decisions: { type: array, items: { $ref: "#/components/schemas/Decision" } }
        signals:
          type: array
          items:
            type: object
            required: [run, step, name]
            properties: { run: { type: string }, step: { type: string }, name: { type: string } }

    Step:
      type: object
      required: [id, type, status, attempts, output]
      properties:
        id: { type: string }
        parent: { type: string }
        type: { $ref: "#/components/schemas/StepType" }
        after: { type: array, items: { type: string } }
        status: { $ref: "#/components/schemas/StepState" }
        attempts: { type: integer }
        output: {}
        error: { type: string }
        started_at: { $ref: "#/components/schemas/Time" }
        ended_at: { $ref: "#/components/schemas/Time" }
        due_at: { $ref: "#/components/schemas/Time" }
        child: { type: string, description: The id of the run that it starts. }
        elapsed_ns: { $ref: "#/components/schemas/Elapsed" }
        earlier_errors: { $ref: "#/components/schemas/EarlierErrors" }
        question: { $ref: "#/components/schemas/Decision" }
        answer:
          type: object
          required: [choice, reasoning, data, decided_by, timed_out]
          properties:
            choice: { type: string }
            reasoning: { type: string }
            data: {}
            decided_by: { type: string }
            timed_out: { type: boolean, description: "Nobody answered, and the choice is the fallback." }

    Elapsed:
      type: integer
      format: int64
      description: How long it took, without the time in which the run was interrupted or waited for a retry.

    EarlierErrors:
      type: array
      description: The failures after which it was tried again. The first is kept, and the latest, up to ten in all.
      items:
        type: object
        required: [time, attempt, message]
        properties:
          time: { $ref: "#/components/schemas/Time" }
          step: { type: string, description: "The step at fault, in the error of a run." }
          attempt: { type: integer }
          message: { type: string }

    Steering:
      type: object
      required: [retry, fresh, update, update_from, from, skip, resume, cancel]
      properties:
        retry: { type: boolean }
        fresh: { type: boolean, description: A retry would go on from checkpoints that can be dropped. }
        update: { type: boolean, description: "The workflow has been edited, and a retry can take it along." }
        update_from: { type: array, items: { type: string }, description: The steps that must run again before it can. }
        update_refused: { type: string, description: Why an edited workflow cannot be taken along as it is. }
        from: { type: array, items: { type: string }, description: The steps that can run again. }
        skip: { type: array, items: { type: string }, description: The steps that can be given up. }
        resume: { type: boolean }
        cancel: { type: boolean }

    LogLine:
      type: object
      required: [time, step, attempt, stream, text]
      properties:
        time: { $ref: "#/components/schemas/Time" }
        step: { type: string, description: "A full id, or a path into a child run. It is empty where the log of the whole run was cut." }
        attempt: { type: integer }
        round: { type: integer, minimum: 2, description: "Set once a retry has had the step begin anew. Each round counts its attempts from 1." }
        stream: { enum: [stdout, stderr, log, cut], description: A cut stands for lines that were left out. }
        level: { enum: [debug, info, warning, error] }
        text: { type: string }

    Decision:
      type: object
      required: [step, prompt, options, data, target_agent]
      properties:
        step: { type: string }
        prompt: { type: string }
        options:
          type: array
          description: None means free text.
          items: { type: object, required: [id], properties: { id: { type: string }, description: { type: string } } }
        data: {}
        target_agent: { type: string }
        fallback: { type: string }
        deadline: { $ref: "#/components/schemas/Time" }

    Agent:
      type: object
      required: [id, runs, runs_total, decisions, decisions_total, answered, workflows]
      properties:
        id: { type: string }
        seen_at: { $ref: "#/components/schemas/Time" }
        runs: { type: array, description: The latest five that it has started., items: { $ref: "#/components/schemas/RunInfo" } }
        runs_total: { type: integer }
        decisions:
          type: array
          description: Up to 20 open ones that are meant for it, or that its runs ask.
          items:
            allOf: [$ref: "#/components/schemas/Decision"]
            required: [run, workflow]
            properties: { run: { type: string }, workflow: { type: string } }
        decisions_total: { type: integer }
        answered: { type: integer, description: How many decisions it has made. }
        workflows: { type: array, description: Those of which it has defined a version., items: { type: string } }

    Event:
      type: object
      required: [run, workflow, seq, time, kind]
      properties:
        run: { type: string }
        workflow: { type: string }
        seq: { type: integer, description: "Rises within a run, with gaps." }
        time: { $ref: "#/components/schemas/Time" }
        kind:
          type: string
          examples: [run_started, run_ended, run_retried, step_started, step_resumed, step_retrying, step_recovering,
                     step_ended, signal_received, context_set, emitted, warning]
        step: { type: string }
        type: { $ref: "#/components/schemas/StepType" }
        attempt: { type: integer }
        status: { $ref: "#/components/schemas/StepState" }
        text: { type: string }
        data: {}
        due_at: { $ref: "#/components/schemas/Time" }
        elapsed_ns: { $ref: "#/components/schemas/Count" }

    Stream:
      type: object
      required: [name, status, updated_at, read, written, rejected, elapsed_ns, checkpoints, stages]
      properties:
        step: { type: string }
        name: { type: string }
        status: { enum: [running, completed, failed] }
        error: { type: string, description: Why a stream outside any workflow has failed. }
        updated_at: { $ref: "#/components/schemas/Time" }
        read: { $ref: "#/components/schemas/Count" }
        written: { $ref: "#/components/schemas/Count" }
        rejected: { $ref: "#/components/schemas/Count" }
        dropped: { $ref: "#/components/schemas/Count" }
        resumed: { type: boolean }
        partial: { type: boolean }
        paused: { type: boolean }
        caught: { type: array, items: { type: string }, description: The failures after which it has gone on. }
        samples:
          type: array
          description: For a stream outside any workflow that samples its items, the latest of each stage, as JSON that may be cut short.
          items:
            type: object
            required: [stage, item, at]
            properties: { stage: { type: string }, item: { type: string }, at: { $ref: "#/components/schemas/Time" } }
        elapsed_ns: { $ref: "#/components/schemas/Count" }
        checkpoints: { type: integer }
        last_checkpoint_at: { $ref: "#/components/schemas/Time" }
        bad_rows:
          type: array
          description: The first five.
          items:
            type: object
            required: [stage, reason, row]
            properties: { place: { type: string }, stage: { type: string }, reason: { type: string }, row: { type: string } }
        last_error:
          type: object
          description: The latest failed call that was to be tried again.
          required: [stage, message, attempt, at, retrying]
          properties:
            stage: { type: string }
            message: { type: string }
            attempt: { type: integer }
            at: { $ref: "#/components/schemas/Time" }
            retrying: { type: integer, description: How many calls are still being tried. }
        stages: { type: [array, "null"], items: { $ref: "#/components/schemas/Stage" } }

    Stage:
      type: object
      description: Its counts begin when the stream was last started or resumed.
      required: [name, kind, in, out]
      properties:
        name: { type: string }
        kind: { type: string }
        in: { $ref: "#/components/schemas/Count" }
        out: { $ref: "#/components/schemas/Count" }
        errors: { $ref: "#/components/schemas/Count" }
        rejected: { $ref: "#/components/schemas/Count" }
        dropped: { $ref: "#/components/schemas/Count" }
        buffered: { type: integer }
        capacity: { type: integer }
        done: { $ref: "#/components/schemas/Count" }
        total: { $ref: "#/components/schemas/Count" }
        p50_ns: { $ref: "#/components/schemas/Count" }
        p95_ns: { $ref: "#/components/schemas/Count" }
        p99_ns: { $ref: "#/components/schemas/Count" }

    ScheduleSpec:
      type: object
      required: [workflow, cron]
      properties:
        name: { type: string, description: By default the workflow's. }
        workflow: { type: string }
        cron: { type: string }
        tz: { type: string, description: "A zone such as Europe/Paris; by default the server's." }
        catch_up: { type: string, description: "Which missed slots run: none (the default), last or all." }
        overlap: { type: string, description: "What a slot does while the run before is unfinished: skip (the default) or queue." }
        inputs: {}

    ScheduleChange:
      type: object
      description: What is left out stays as it is.
      properties:
        name: { type: string }
        workflow: { type: string }
        cron: { type: string }
        tz: { type: string }
        catch_up: { type: string }
        overlap: { type: string }
        inputs: { description: These replace all the inputs. }

    Schedule:
      allOf: [$ref: "#/components/schemas/ScheduleSpec"]
      required: [name, tz, catch_up, overlap, dir, paused, created_at]
      properties:
        dir: { type: string }
        declared: { type: boolean, description: "A Go program declares the schedule and fires it. It cannot be edited here." }
        paused: { type: boolean }
        created_at: { $ref: "#/components/schemas/Time" }
        next_at: { $ref: "#/components/schemas/Time" }
        last_at: { $ref: "#/components/schemas/Time" }
        last_run: { type: string }
        last_status: { $ref: "#/components/schemas/RunState" }
        last_error: { type: string, description: Why the last run has failed. }
        problem: { type: string, description: Why a recent slot has not run. A schedule that cannot be read has only this and its name. }
