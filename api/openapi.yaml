openapi: 3.1.0
info:
  title: pencild
  version: "1"
  summary: Pencil decompositions of 3-D grids on GPU clusters, over HTTP.
  description: |
    Triples are in x, y, z order whatever the memory order, and indices start at 0. A memory order
    is three letters, fastest first. In requests, a bare value stands for a whole triple or for a
    list of one, and `64.0` is 64. Two rules hold for every request and are not repeated in the
    schemas: enumerated words ignore letter case, and null is the same as leaving a key out. A body
    is read as JSON whatever its Content-Type, and an empty one is `{}`. Unknown and repeated keys
    and query parameters are refused, except by the routes that need no token. Every GET also
    answers HEAD. Every reply has an `X-Request-Id`, which is also in the log. A client that polls
    `/healthz`, `/readyz`, `/metrics`, `/v1/cluster`, jobs, or the list of grids or of fields may
    send `Prefer: unlogged` to keep its successes out of the log.
servers:
  - url: http://127.0.0.1:8080
security:
  - token: []

paths:
  /:
    get:
      operationId: getDashboard
      summary: The dashboard, which `/#token=TOKEN` signs in to
      security: []
      responses:
        "200":
          description: The page.
          content:
            text/html: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /dashboard/{folder}/{file}:
    get:
      operationId: getDashboardFile
      summary: A file that the dashboard loads; their names may change between versions
      security: []
      parameters:
        - {name: folder, in: path, required: true, schema: {type: string}}
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file.
          content:
            text/javascript: {schema: {type: string}}
            text/css: {schema: {type: string}}
            text/plain: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether it takes work; 503 while it shuts down
      security: []
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus
      responses:
        "200":
          description: The text exposition format.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/openapi.yaml:
    get:
      operationId: getSpecification
      summary: This document
      responses:
        "200":
          description: The specification that the binary was built with.
          content:
            application/yaml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cluster:
    get:
      operationId: getCluster
      summary: Ranks, memory, backends, versions and limits
      responses:
        "200":
          description: Memory is as of the latest command.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Cluster"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/dtypes:
    get:
      operationId: listDtypes
      summary: The element types
      responses:
        "200":
          description: All 68.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [dtypes]
                properties:
                  dtypes:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [name, lanes, bytes]
                      properties:
                        name: {$ref: "#/components/schemas/Dtype"}
                        lanes: {enum: [1, 2, 3, 4, 8, 16]}
                        bytes: {$ref: "#/components/schemas/Count"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/shutdown:
    post:
      operationId: shutDown
      summary: Finish the running job, cancel the queued ones, and exit with status 0
      responses:
        "202": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/decompose:
    post:
      operationId: decompose
      summary: The geometry of a grid on any number of ranks
      description: Allocates nothing, and is answered at once even while a job runs.
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/DecomposeRequest"}}
      responses:
        "200":
          description: The totals, and one page of ranks.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Decomposition"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/grids:
    get:
      operationId: listGrids
      summary: All grids, by name
      responses:
        "200":
          description: The grids.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [grids]
                properties:
                  grids: {type: array, items: {$ref: "#/components/schemas/Grid"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/grids/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getGrid
      summary: A grid's settings
      responses:
        "200": {$ref: "#/components/responses/Grid"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putGrid
      summary: Create a grid
      description: 201 if it is new, 200 if it exists with these settings, and 409 if with others.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/GridKeys", unevaluatedProperties: false}
      responses:
        "200": {$ref: "#/components/responses/Grid"}
        "201": {$ref: "#/components/responses/Grid"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteGrid
      summary: Delete a grid that has no fields
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/fields:
    get:
      operationId: listFields
      summary: All fields, by name
      parameters:
        - name: etags
          in: query
          description: Give each field's `etag`, to see which have changed without waiting for jobs.
          schema: {$ref: "#/components/schemas/Flag", default: false}
      responses:
        "200":
          description: The fields.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [fields]
                properties:
                  fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/fields/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getField
      summary: A field's settings and pencils
      responses:
        "200":
          description: The field.
          headers:
            Data-ETag: {description: The `ETag` of its download., schema: {type: string}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/Field"}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putField
      summary: Create a field, all zero
      description: |
        201 if it is new. 200 if it exists with these settings: it keeps its values, and takes any
        `coordinates` and `time`. Else 409.
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/FieldRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Field"}
        "201": {$ref: "#/components/responses/Field"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteField
      summary: Delete a field, and release its memory
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/fields/{name}/data:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/format"
      - $ref: "#/components/parameters/index_order"
      - $ref: "#/components/parameters/fortran_order"
      - $ref: "#/components/parameters/order"
      - $ref: "#/components/parameters/lanes"
    get:
      operationId: downloadField
      summary: The global array without halos, or a box of it, as it is at one moment
      parameters:
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/stride"
        - $ref: "#/components/parameters/count"
        - $ref: "#/components/parameters/Range"
        - $ref: "#/components/parameters/If-Range"
      responses:
        "200": {$ref: "#/components/responses/ArrayData"}
        "206": {$ref: "#/components/responses/ArrayData"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: uploadField
      summary: Replace the global array, leaving halos and padding alone
      description: |
        A `.npy` file creates the field if there is none (201). The field changes only once the
        whole body has come, so the upload needs room for a second copy. It is 409 if the field was
        deleted or laid out anew meanwhile. An upload that cannot fit is refused at once, a `.npy`
        file as soon as its header has come. Over HTTPS that refusal waits for the end of the body,
        since libmicrohttpd cannot reply sooner; past 64 GiB the connection is closed instead.
      parameters:
        - name: grid
          in: query
          description: |
            The grid of a field that this creates. By default it is the one with the field's name,
            which is made with default settings if there is none.
          schema: {$ref: "#/components/schemas/Name"}
        - {name: replace, in: query, description: For `npy`., schema: {$ref: "#/components/schemas/Replace"}}
      requestBody: {$ref: "#/components/requestBodies/ArrayData"}
      responses:
        "200": {$ref: "#/components/responses/Field"}
        "201": {$ref: "#/components/responses/Field"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/fields/{name}/pencils/{rank}:
    parameters:
      - $ref: "#/components/parameters/name"
      - {name: rank, in: path, required: true, schema: {$ref: "#/components/schemas/Count"}}
      - $ref: "#/components/parameters/format"
      - $ref: "#/components/parameters/index_order"
      - $ref: "#/components/parameters/fortran_order"
      - $ref: "#/components/parameters/order"
      - $ref: "#/components/parameters/lanes"
    get:
      operationId: downloadPencil
      summary: One rank's buffer, with halos and padding and without pitch
      description: Here `start` and `count` index the buffer, from 0 to its `shape`.
      parameters:
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/stride"
        - $ref: "#/components/parameters/count"
        - $ref: "#/components/parameters/Range"
        - $ref: "#/components/parameters/If-Range"
      responses:
        "200": {$ref: "#/components/responses/ArrayData"}
        "206": {$ref: "#/components/responses/ArrayData"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: uploadPencil
      summary: Replace one rank's buffer
      requestBody: {$ref: "#/components/requestBodies/ArrayData"}
      responses:
        "200": {$ref: "#/components/responses/Field"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/files:
    get:
      operationId: listDataDir
      summary: The entries of --data-dir itself
      parameters:
        - $ref: "#/components/parameters/entries_offset"
        - $ref: "#/components/parameters/entries_limit"
      responses:
        "200": {$ref: "#/components/responses/Listing"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/files/{path}:
    get:
      operationId: describePath
      summary: A folder's entries, or a file's arrays, under --data-dir
      parameters:
        - {name: path, in: path, required: true, description: "May have slashes, also a first one.", schema: {type: string}}
        - $ref: "#/components/parameters/entries_offset"
        - $ref: "#/components/parameters/entries_limit"
      responses:
        "200": {$ref: "#/components/responses/Listing"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/transpose:
    post:
      operationId: transpose
      summary: Make another axis the one that each rank holds whole
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/TransposeRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/halo:
    post:
      operationId: halo
      summary: Fill halos from the ranks that own those points
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/HaloRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/fill:
    post:
      operationId: fill
      summary: Write a pattern into the owned cells
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/PatternRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/verify:
    post:
      operationId: verify
      summary: Compare with a pattern, bit for bit; any mismatch is a 422
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/PatternRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/copy:
    post:
      operationId: copy
      summary: Copy a box between any two fields, converting the type
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/CopyRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/compute:
    post:
      operationId: compute
      summary: Evaluate an expression or a stencil at every point, into a field
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/ComputeRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/reduce:
    post:
      operationId: reduce
      summary: Reduce a field or an expression over some or all axes, lane by lane
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/ReduceRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/histogram:
    post:
      operationId: histogram
      summary: Count the values of a field or an expression, or of two jointly
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/HistogramRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/barrier:
    post:
      operationId: barrier
      summary: Wait for every rank
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/BarrierRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/benchmark:
    post:
      operationId: benchmark
      summary: Time and verify a workload on scratch fields, a sweep of them, or the links
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/BenchmarkRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/autotune:
    post:
      operationId: autotune
      summary: Find the fastest process grid and backends
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/AutotuneRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/load:
    post:
      operationId: load
      summary: Read a field from a file under --data-dir, on all ranks at once
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/LoadRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/save:
    post:
      operationId: save
      summary: Write a field to a file under --data-dir, replacing it only when complete
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/SaveRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/fft:
    post:
      operationId: fft
      summary: Transform a field along some or all axes
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/FftRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/spectrum:
    post:
      operationId: spectrum
      summary: Sum the energy of fields over shells of wavenumber
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/SpectrumRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/poisson:
    post:
      operationId: poisson
      summary: Solve a Poisson or Helmholtz problem, periodic or with walls
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/PoissonRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/solve:
    post:
      operationId: solve
      summary: Solve a banded system along every line of an axis
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/SolveRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/resample:
    post:
      operationId: resample
      summary: Interpolate a field onto a grid of another size
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/ResampleRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sample:
    post:
      operationId: sample
      summary: Interpolate a field at scattered points
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/SampleRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/pipeline:
    post:
      operationId: pipeline
      summary: Run operations one after another, with no other job between them
      parameters:
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/PipelineRequest"}}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs:
    get:
      operationId: listJobs
      summary: Jobs, newest first, with those in the history
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 100000}}
        - name: before
          in: query
          description: |
            Only jobs older than this id, or than a date or time as in `deleteJobs`. Unlike
            `offset`, new jobs do not shift it.
          schema: {type: string}
        - {name: op, in: query, schema: {$ref: "#/components/schemas/OperationName"}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/JobState"}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [jobs, next]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next:
                    type: [string, "null"]
                    description: The `before` of the next page, if there is one.
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteJobs
      summary: Delete jobs that have ended, also from the history
      description: |
        Give `before` or `id`. Jobs that are queued or running, or wait to be written to the
        history, stay. After a 503 some may have been deleted; ask again.
      parameters:
        - name: before
          in: query
          description: |
            A job's id, a date (its midnight in UTC), a time of RFC 3339, or `now`. One that is
            still to come is refused.
          schema: {type: string}
        - {name: id, in: query, description: Only this job., schema: {type: string}}
        - {name: op, in: query, schema: {$ref: "#/components/schemas/OperationName"}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/JobState"}}
      responses:
        "200":
          description: How many there were.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [deleted]
                properties:
                  deleted: {$ref: "#/components/schemas/Count"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getJob
      summary: A job in any state, or with `Accept` the table of one that has ended
      parameters:
        - name: wait
          in: query
          description: Wait up to this many seconds for it to end.
          schema: {type: number, minimum: 0, maximum: 1000000}
      responses:
        "200":
          description: Also for a job that failed.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Job"}}
            application/x-json-npy: {schema: {$ref: "#/components/schemas/AttachedJob"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: cancelJob
      summary: Cancel a job
      description: |
        200 if it has ended, by this request or before. 202 if it is running: it then stops soon, and
        leaves every field as it was before the operation. But what writes into an existing field at
        the speed of memory, such as a transpose, ends first, as does a `compute` into one when there
        is no room for a second.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/events:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getJobEvents
      summary: A job's events from the first, and then as they happen
      parameters:
        - name: wait
          in: query
          description: |
            Close the stream after this many seconds, with no end event if the job goes on. 0 gives
            the events so far.
          schema: {type: number, minimum: 0, maximum: 1000000}
        - name: Last-Event-ID
          in: header
          description: Leave out this many events. The end event is always sent.
          schema: {$ref: "#/components/schemas/Count"}
      responses:
        "200":
          description: NDJSON, unless `Accept` asks for server-sent events.
          content:
            application/x-ndjson: {schema: {$ref: "#/components/schemas/Event"}}
            text/event-stream: {schema: {$ref: "#/components/schemas/Event"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/comparison:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getJobComparison
      summary: A benchmark or an autotune against another, both ended
      description: 422 if they have nothing in common.
      parameters:
        - {name: baseline, in: query, required: true, schema: {$ref: "#/components/schemas/Baseline"}}
        - {name: tolerance, in: query, schema: {$ref: "#/components/schemas/Tolerance"}}
      responses:
        "200":
          description: The same pairs and verdicts that a benchmark gets from its `baseline`.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Comparison"}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    name: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    Prefer:
      name: Prefer
      in: header
      description: Answer 202 at once, with the job and its `Location`; with `wait`, once it ends or after so many seconds.
      schema: {type: string, pattern: "^respond-async(, *wait=[0-9.]+)?$"}
    Idempotency-Key:
      name: Idempotency-Key
      in: header
      description: |
        A repeated request with the same key gets the first one's job, for as long as that job is
        remembered. The same key with another request is a 422.
      schema: {type: string, minLength: 1, maxLength: 255}
    format:
      name: format
      in: query
      description: |
        `npy` is the default for `/data`, and `raw`, bare little-endian elements, for a pencil.
        Versions 1 to 3 of `.npy` are read, in either byte order, with 1 to 3 dimensions or with
        vector lanes as a fourth.
      schema: {enum: [npy, raw]}
    index_order:
      name: index_order
      in: query
      description: |
        For `npy`, the axes that the array's indices run along; `zxy` is `a[z,x,y]`, and `cxyz` has a
        vector's lanes first. By default `xyz`, with the lanes last unless the field or grid has the
        other points.
      schema: {$ref: "#/components/schemas/IndexOrder"}
    fortran_order:
      name: fortran_order
      in: query
      description: For `npy`, download in Fortran's order. An uploaded file states its own.
      schema: {$ref: "#/components/schemas/Flag", default: false}
    order:
      name: order
      in: query
      description: For `raw`, the memory order; by default `xyz`, or a pencil's own.
      schema: {$ref: "#/components/schemas/Order"}
    lanes:
      name: lanes
      in: query
      description: |
        For `raw`, vector lanes side by side; the same with 3-vectors four apart; or one whole array
        for each lane, where a complex number has two.
      schema: {enum: [packed, padded, planar], default: packed}
    start:
      name: start
      in: query
      explode: false
      description: The first point of a box.
      schema: {$ref: "#/components/schemas/CountsInput", default: 0}
    count:
      name: count
      in: query
      explode: false
      description: The points taken, as in `a[start::stride][:count]`; by default as many as fit.
      schema: {$ref: "#/components/schemas/CountsInput"}
    stride:
      name: stride
      in: query
      explode: false
      schema: {$ref: "#/components/schemas/CountsInput", default: 1}
    Range:
      name: Range
      in: header
      description: |
        One range of bytes. Without `If-Range`, `bytes=N-` is a 412 unless the client's first N bytes
        can only have come from the values that the field has now.
      schema: {type: string}
    If-Range:
      name: If-Range
      in: header
      description: An `ETag`. If the field may have changed since, the whole array is sent.
      schema: {type: string}
    entries_offset: {name: offset, in: query, schema: {$ref: "#/components/schemas/Count", default: 0}}
    entries_limit:
      {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}

  requestBodies:
    ArrayData:
      required: true
      content:
        application/octet-stream: {}

  responses:
    Problem:
      description: A refusal or a failure. A 405 has `Allow`, and a 503 has `Retry-After`.
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
    Status:
      description: The service's state.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [status]
            properties:
              status: {enum: [ok, ready, stopping]}
    Grid:
      description: The grid, with its settings resolved.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Grid"}}
    Field:
      description: The field.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Field"}}
    ArrayData:
      description: The array, or with 206 the range of it, and its `Content-Length`.
      headers:
        ETag: {description: Changes whenever the field's values may have., schema: {type: string}}
      content:
        application/octet-stream: {}
    Listing:
      description: What lies at the path.
      content:
        application/json:
          schema:
            oneOf: [{$ref: "#/components/schemas/Folder"}, {$ref: "#/components/schemas/DataFile"}]
    Job:
      description: The job as it is now.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Job"}}
        application/x-json-npy: {schema: {$ref: "#/components/schemas/AttachedJob"}}
    Outcome:
      description: |
        The finished job; one that failed is answered by its problem instead. With `Accept`, the
        job with its arrays in binary, its events as they happen, or the table of a benchmark, an
        autotune, a spectrum or a histogram. A stream has status 200 however the job ends, so look
        at its end event.
      headers:
        Location: {description: The job's path., schema: {type: string}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Job"}}
        application/x-json-npy: {schema: {$ref: "#/components/schemas/AttachedJob"}}
        application/x-ndjson: {schema: {$ref: "#/components/schemas/Event"}}
        text/event-stream: {schema: {$ref: "#/components/schemas/Event"}}
        text/csv: {schema: {type: string}}

  schemas:
    # For generators: extend a schema with allOf, since they drop properties beside a $ref, and tell
    # variants apart with oneOf and a const, since they ignore if and then.

    # Values, as replies give them.

    Count: {type: integer, minimum: 0}
    Triple: {type: array, minItems: 3, maxItems: 3, items: {type: integer, minimum: 0}}
    Pair: {type: array, minItems: 2, maxItems: 2, items: {type: integer, minimum: 0}}
    Flags: {type: array, minItems: 3, maxItems: 3, items: {type: boolean}}
    PerStepTriples:
      {type: array, minItems: 4, maxItems: 4, items: {$ref: "#/components/schemas/Triple"}}
    Name: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9._-]{0,63}$"}
    Axis: {enum: [x, y, z]}
    Order: {enum: [xyz, xzy, yxz, yzx, zxy, zyx]}
    IndexOrder:
      description: An axis for each index, and `c` for the lanes. An axis of one point may be left out.
      type: string
      pattern: "^[xyzcXYZC]{1,4}$"
    FileFormat: {enum: [npy, raw, hdf5, fortran], description: "`hdf5` takes in NetCDF, classic too."}
    Dtype: {type: string, pattern: "^(([iu](8|16|32|64)|f(16|32|64))(x(2|3|4|8|16))?|c64|c128)$"}
    Device: {enum: [cuda, cpu]}
    Memory: {enum: [device, host], description: "With CUDA, host memory is pinned."}
    Workload: {enum: [transpose, halo, fft]}
    Lengths: {type: array, minItems: 3, maxItems: 3, items: {type: number}}
    Norm: {enum: [backward, ortho, forward], description: "As in NumPy."}
    Laplacian: {enum: [spectral, fd2], description: "`fd2`: second-order central differences."}
    RankOrder:
      description: "`row`: rank = row * cols + col. `col`: rank = col * rows + row."
      enum: [row, col]
    Remainder:
      description: "10 points on 4 ranks: `first` 3,3,2,2; `last` 2,2,3,3; `spread` 2,3,2,3."
      enum: [first, last, spread]
    TransposeBackend:
      enum: [auto, direct, mpi_p2p, mpi_p2p_pl, mpi_a2a, nccl, nccl_pl, nvshmem, nvshmem_pl,
             nvshmem_sm]
    HaloBackend: {enum: [auto, direct, mpi, mpi_blocking, nccl, nvshmem, nvshmem_blocking]}
    UsedBackend: {type: string, description: "What moved the data, such as `direct+nccl`."}
    Measure:
      description: A time or a rate.
      anyOf: [{type: number, minimum: 0}, {enum: [nan, inf]}]
    Scalar: {anyOf: [{type: number}, {enum: [nan, inf, -inf]}]}
    Element:
      description: A number, `[re, im]`, or a vector's lanes.
      anyOf:
        - $ref: "#/components/schemas/Scalar"
        - {type: array, items: {$ref: "#/components/schemas/Scalar"}}
    Values:
      description: An element, or arrays of elements nested up to four deep.
      # Spelled out, since openapi-typescript cannot make a type that refers to itself.
      anyOf:
        - $ref: "#/components/schemas/ValuesOfPlane"
        - type: array
          items:
            anyOf:
              - $ref: "#/components/schemas/ValuesOfPlane"
              - {type: array, items: {$ref: "#/components/schemas/ValuesOfPlane"}}
    ValuesOfPlane:
      description: An element, or arrays of elements along one or two axes.
      anyOf:
        - $ref: "#/components/schemas/Scalar"
        - type: array
          items:
            anyOf:
              - $ref: "#/components/schemas/Scalar"
              - {type: array, items: {$ref: "#/components/schemas/Element"}}

    # Values, as requests may give them.

    Flag: {enum: [true, false, 0, 1]}
    FlagsInput:
      anyOf:
        - $ref: "#/components/schemas/Flag"
        - {type: array, minItems: 3, maxItems: 3, items: {$ref: "#/components/schemas/Flag"}}
    StepFlagsInput:
      description: For all transposes, or for each of XY, YZ, ZY and YX.
      anyOf:
        - $ref: "#/components/schemas/Flag"
        - {type: array, minItems: 4, maxItems: 4, items: {$ref: "#/components/schemas/Flag"}}
    CountsInput:
      anyOf: [{$ref: "#/components/schemas/Count"}, {$ref: "#/components/schemas/Triple"}]
    StepCountsInput:
      description: For all transposes, or for each of XY, YZ, ZY and YX.
      anyOf:
        - $ref: "#/components/schemas/CountsInput"
        - {type: array, minItems: 4, maxItems: 4, items: {$ref: "#/components/schemas/CountsInput"}}
    SizesInput:
      description: "`64` is a cube, and `[64,32]` is 64 x 32 x 1."
      anyOf:
        - {type: integer, minimum: 0, maximum: 2147483647}
        - type: array
          minItems: 1
          maxItems: 3
          items: {type: integer, minimum: 0, maximum: 2147483647}
    AxisInput: {enum: [x, y, z, 0, 1, 2]}
    AxesInput:
      anyOf:
        - $ref: "#/components/schemas/AxisInput"
        - {type: array, minItems: 1, maxItems: 3, items: {$ref: "#/components/schemas/AxisInput"}}
    LengthsInput:
      description: Of the periodic domain. 2 pi by default.
      anyOf: [{type: number, exclusiveMinimum: 0}, {$ref: "#/components/schemas/Lengths"}]
    DtypeInput:
      type: string
      description: |
        A name from `/v1/dtypes`, or `f32_3` for `f32x3`; NumPy's or MATLAB's, such as `float64` and
        `double`; or NumPy's code, such as `<f8` and `f8`. A bare `i8` or `u8` has 8 bits, and `<i8`
        or `<u8` 8 bytes.
    Digits:
      type: string
      pattern: "^[0-9]+$"
      description: A whole number, for languages whose own numbers would round it.
    ScalarInput:
      anyOf: [{$ref: "#/components/schemas/Scalar"}, {$ref: "#/components/schemas/Digits"}]

    # Requests.

    GridKeys:
      type: object
      description: |
        A pencil holds all of its own axis. Of the other two, the earlier is split over the rows of
        the process grid and the later over its columns.
      properties:
        gdims:
          $ref: "#/components/schemas/SizesInput"
          description: Global points. Required, except where a sweep gives it.
        pdims:
          $ref: "#/components/schemas/Pair"
          description: Rows and columns, whose product is the rank count. A 0 is chosen.
          default: [0, 0]
        gdims_dist:
          $ref: "#/components/schemas/SizesInput"
          description: Split these sizes instead; the last rank with points takes the surplus.
        rank_order: {$ref: "#/components/schemas/RankOrder", default: row}
        remainder: {$ref: "#/components/schemas/Remainder", default: first}
        mem_order:
          description: Of the X, Y and Z pencils. Overrules `axis_contiguous`.
          default: xyz
          anyOf:
            - $ref: "#/components/schemas/Order"
            - {type: array, minItems: 3, maxItems: 3, items: {$ref: "#/components/schemas/Order"}}
        axis_contiguous:
          $ref: "#/components/schemas/FlagsInput"
          description: Per pencil, short for the orders `xyz`, `yzx` and `zxy`.
          default: false
        transpose_backend: {$ref: "#/components/schemas/TransposeBackend", default: auto}
        halo_backend: {$ref: "#/components/schemas/HaloBackend", default: auto}
    CellKeys:
      type: object
      properties:
        dtype: {$ref: "#/components/schemas/DtypeInput", default: f64}
        halo:
          {$ref: "#/components/schemas/CountsInput", description: Cells on each side., default: 0}
        padding:
          $ref: "#/components/schemas/CountsInput"
          description: Cells at the high end, after the halo.
          default: 0
    DecomposeRequest:
      type: object
      allOf: [{$ref: "#/components/schemas/GridKeys"}, {$ref: "#/components/schemas/CellKeys"}]
      unevaluatedProperties: false
      required: [gdims]
      properties:
        ranks:
          type: integer
          minimum: 1
          maximum: 1048576
          description: By default the product of `pdims`, or else the service's.
        periodic: {$ref: "#/components/schemas/FlagsInput", default: false}
        shift: {type: integer, default: 1, description: How many pencils away `neighbors` are.}
        offset: {$ref: "#/components/schemas/Count", default: 0}
        limit:
          $ref: "#/components/schemas/Count"
          description: A page has at most 16384 ranks. 0 gives only the totals.
          default: 1024
    FieldRequest:
      type: object
      allOf: [{$ref: "#/components/schemas/CellKeys"}]
      unevaluatedProperties: false
      required: [grid]
      properties:
        grid: {$ref: "#/components/schemas/Name"}
        axis: {$ref: "#/components/schemas/AxisInput", default: x}
        memory: {$ref: "#/components/schemas/Memory", default: device}
        row_align:
          type: integer
          minimum: 0
          maximum: 4096
          description: Rows start at multiples of this power of two, in bytes. 0 packs them.
          default: 0
        coordinates: {$ref: "#/components/schemas/CoordinatesInput"}
        time: {$ref: "#/components/schemas/TimeInput"}
    TransposeRequest:
      type: object
      description: The result's halos and padding are zero.
      additionalProperties: false
      required: [field, to]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        to: {$ref: "#/components/schemas/AxisInput"}
        out:
          $ref: "#/components/schemas/Name"
          description: |
            Takes the result instead of `field`. It is created if missing; otherwise its grid, type
            and axis must fit.
        backend: {$ref: "#/components/schemas/TransposeBackend", description: By default the grid's.}
        halo:
          $ref: "#/components/schemas/CountsInput"
          description: Of the result; by default that of `out`, or else of `field`.
        padding: {$ref: "#/components/schemas/CountsInput", description: Likewise.}
    HaloRequest:
      type: object
      description: |
        As if x, then y, then z were updated. Each pass fills that axis's halo planes, with the other
        axes' halo cells in them, and skips planes beyond an edge that is not periodic.
      additionalProperties: false
      oneOf: [{required: [field]}, {required: [fields]}]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        fields:
          description: In place of `field`, several of one grid and the same settings, which are updated together.
          anyOf:
            - $ref: "#/components/schemas/Name"
            - {type: array, minItems: 1, maxItems: 32, items: {$ref: "#/components/schemas/Name"}}
        periodic: {$ref: "#/components/schemas/FlagsInput", default: false}
        axes: {$ref: "#/components/schemas/AxesInput", default: [x, y, z]}
        sides:
          description: For all axes, or for each.
          default: both
          anyOf:
            - enum: [both, low, high]
            - {type: array, minItems: 3, maxItems: 3, items: {enum: [both, low, high]}}
        backend: {$ref: "#/components/schemas/HaloBackend", description: By default the grid's.}
        force_exchange:
          $ref: "#/components/schemas/Flag"
          description: Use the transport even where a rank is its own neighbour.
          default: false
    PatternRequest:
      type: object
      additionalProperties: false
      required: [field]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        pattern:
          description: |
            `index`: lane l of L holds (x + nx (y + ny z)) L + l, where a complex number has two
            lanes and integers wrap. `random`: for that number k, output k + 1 of SplitMix64 started
            at `seed`; its low bytes for integers, and its high bits as a real in [-1, 1).
            By default `constant` if there is a `value`, `random` if there is a `seed`, and
            otherwise `index`.
          enum: [index, random, constant]
        seed:
          default: 0
          anyOf:
            - {type: integer, minimum: 0, maximum: 18446744073709551615}
            - $ref: "#/components/schemas/Digits"
        value:
          description: A bare number fills every lane, or the real part.
          anyOf:
            - $ref: "#/components/schemas/ScalarInput"
            - {type: array, minItems: 1, items: {$ref: "#/components/schemas/ScalarInput"}}
    CopyRequest:
      type: object
      additionalProperties: false
      required: [field]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        out:
          $ref: "#/components/schemas/Name"
          description: |
            Any field with as many lanes; by default `field` itself. If missing, it is created like
            `field`, on the same grid.
        start: {$ref: "#/components/schemas/CountsInput", default: 0}
        stride: {$ref: "#/components/schemas/CountsInput", default: 1}
        count:
          $ref: "#/components/schemas/CountsInput"
          description: The points taken, as in `a[start::stride][:count]`; by default as many as fit.
        out_start: {$ref: "#/components/schemas/CountsInput", default: 0}
        dtype:
          $ref: "#/components/schemas/DtypeInput"
          description: Of a new `out`. Without `out`, the whole field is converted to it.
    Expression:
      type: string
      maxLength: 65536
      description: |
        NumPy's notation. Statements end at `;` or a new line, `name = ...` names a value, `#` starts
        a comment, and the last statement is the result. Names are those of `let`, or else fields.
        `u[-1,0,0]` is u one point lower in x; any value takes such offsets, up to the axis's length, and
        further where the rule is periodic. Operators: `+ - * / ** %`, comparisons, and `& | ~` on
        conditions and u8. Constants: numbers, `1j`, `pi`, `nan`, `inf`, `mode_weight`.
        Functions: `where abs sqrt exp log log10 sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh
        hypot floor ceil round sign clip minimum maximum isfinite isnan real imag conj`, `lane(v, 2)`,
        `index(x)`, `mode(x)` and `coordinate(x)`.
        A field with one point on an axis is repeated along it. Arithmetic is in f32 if every field is
        f32, f16 or c64, and otherwise in f64. At most 32 fields, 16 arrays, and nesting 64 deep.
        64-bit integers that would be rounded where NumPy keeps them exact are a 422, as is `~` of a u8 above 1.
    Expressions:
      description: One expression, or a list that takes one pass and gives the result a first index.
      anyOf:
        - $ref: "#/components/schemas/Expression"
        - {type: array, minItems: 1, maxItems: 128, items: {$ref: "#/components/schemas/Expression"}}
    Let:
      type: object
      description: Names for an expression, each a number, a field, or an array along one axis.
      propertyNames: {pattern: "^[A-Za-z_][A-Za-z0-9_]{0,63}$"}
      additionalProperties:
        anyOf:
          - {type: [number, "null"]}
          - $ref: "#/components/schemas/Name"
          - type: object
            additionalProperties: false
            required: [axis, values]
            properties:
              axis: {$ref: "#/components/schemas/AxisInput"}
              values: {anyOf: [{type: number}, {type: array, minItems: 1, items: {type: number}}]}
    Boundaries:
      type: object
      description: By the name of a field or an array. Where one has no rule, `boundary` holds.
      additionalProperties: {$ref: "#/components/schemas/Boundary"}
    Replace:
      $ref: "#/components/schemas/Flag"
      default: false
      description: |
        Make the field anew, with the size and type of what goes into it. An old one of that name stays
        until then. If the grid of the field's name has other points, it is made anew too where only
        the old field lies on it, and otherwise the field gets `NAME.2`.
    ComputeRequest:
      type: object
      description: Reading past an edge that has no rule is refused.
      additionalProperties: false
      required: [expr, out]
      properties:
        expr: {$ref: "#/components/schemas/Expression"}
        out:
          $ref: "#/components/schemas/Name"
          description: |
            An existing one keeps its layout and type, converting as `copy` does, and may be an
            input. A new one is laid out like the first field of full size that is named.
        let: {$ref: "#/components/schemas/Let"}
        boundary: {$ref: "#/components/schemas/Boundary"}
        boundaries: {$ref: "#/components/schemas/Boundaries"}
        grid: {$ref: "#/components/schemas/Name", description: For a new `out`.}
        dtype: {$ref: "#/components/schemas/DtypeInput", description: For a new `out`.}
        replace: {$ref: "#/components/schemas/Replace"}
        start:
          $ref: "#/components/schemas/CountsInput"
          default: 0
          description: With any of `start`, `stride` and `count`, only that box is computed, and `out` has its size.
        stride: {$ref: "#/components/schemas/CountsInput", default: 1}
        count: {$ref: "#/components/schemas/CountsInput", description: By default as many as fit.}
        coordinates: {$ref: "#/components/schemas/CoordinatesInput"}
        time: {$ref: "#/components/schemas/TimeInput"}
    BinsInput:
      description: The number of even bins, or rising edges.
      anyOf:
        - {type: [integer, "null"], minimum: 1}
        - {type: array, minItems: 2, items: {type: number}}
    RangeInput: {type: [array, "null"], minItems: 2, maxItems: 2, items: {type: number}}
    HistogramRequest:
      type: object
      description: As `np.histogram`. The last bin includes its upper edge.
      additionalProperties: false
      oneOf: [{required: [field]}, {required: [expr]}]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        expr:
          description: Real values. Two expressions give a joint histogram.
          anyOf:
            - $ref: "#/components/schemas/Expression"
            - {type: array, minItems: 1, maxItems: 2, items: {$ref: "#/components/schemas/Expression"}}
        bins:
          description: In a joint histogram, a pair has an entry for each value.
          default: 64
          anyOf:
            - $ref: "#/components/schemas/BinsInput"
            - {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/BinsInput"}}
        range:
          description: |
            Of even bins, whose edges are rounded to the values' type; one too narrow to give each a
            width is a 422. By default a first pass finds the least and the greatest finite value,
            and equal or nearly equal ones get a wider range.
          anyOf:
            - $ref: "#/components/schemas/RangeInput"
            - {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/RangeInput"}}
        weights: {$ref: "#/components/schemas/Expressions"}
        density:
          {$ref: "#/components/schemas/Flag", default: false, description: Each integrates to 1.}
        axes:
          $ref: "#/components/schemas/AxesInput"
          default: [x, y, z]
          description: Those counted over. Each point of the others has a histogram of its own.
        out:
          $ref: "#/components/schemas/Name"
          description: |
            An f64 field that takes the counts in place of the reply. The bins run along the first
            axis that is not kept, and then a joint histogram's second, and a list of weights.
        let: {$ref: "#/components/schemas/Let"}
        boundary: {$ref: "#/components/schemas/Boundary"}
        boundaries: {$ref: "#/components/schemas/Boundaries"}
        grid:
          $ref: "#/components/schemas/Name"
          description: The expression's points. By default those of the first field of full size.
    ReduceRequest:
      type: object
      description: Reals accumulate in f64 and integers in 64 bits. NaN propagates.
      additionalProperties: false
      oneOf: [{required: [field]}, {required: [expr]}]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        expr: {$ref: "#/components/schemas/Expressions", description: Its values are never stored.}
        skip_nan: {$ref: "#/components/schemas/Flag", default: false, description: As `np.nanmean` and its kin.}
        let: {$ref: "#/components/schemas/Let"}
        boundary: {$ref: "#/components/schemas/Boundary"}
        boundaries: {$ref: "#/components/schemas/Boundaries"}
        grid:
          $ref: "#/components/schemas/Name"
          description: The expression's points. By default those of the first field of full size.
        op:
          description: "`norm2` is the root of the sum of squares."
          enum: [sum, prod, min, max, absmax, mean, norm2]
          default: sum
        axes: {$ref: "#/components/schemas/AxesInput", default: [x, y, z]}
        scope: {enum: [global, rank], default: global, description: "`rank`: one value for each."}
        out:
          $ref: "#/components/schemas/Name"
          description: |
            A field for the result, with one point on each reduced axis. If missing, it is created
            on a grid of the same name. A list runs along the first axis that is free.
    BarrierRequest: {type: object, additionalProperties: false}
    WorkloadKeys:
      type: object
      allOf: [{$ref: "#/components/schemas/GridKeys"}, {$ref: "#/components/schemas/CellKeys"}]
      properties:
        backend:
          description: Sets `transpose_backend` or `halo_backend`, whichever the workload uses.
          anyOf:
            - $ref: "#/components/schemas/TransposeBackend"
            - $ref: "#/components/schemas/HaloBackend"
        periodic: {$ref: "#/components/schemas/FlagsInput", default: false}
        halo_axis:
          $ref: "#/components/schemas/AxisInput"
          description: The pencil whose halos are updated.
          default: x
        in_place: {$ref: "#/components/schemas/StepFlagsInput", default: false}
        warmup: {type: integer, minimum: 0, maximum: 1000000, default: 3}
        trials:
          type: integer
          minimum: 1
          maximum: 1000000
          description: By default 10 in a benchmark, and 5 in an autotune.
    Baseline: {type: string, description: The id of an earlier benchmark or autotune.}
    Tolerance:
      type: number
      minimum: 0
      description: The share by which the longer of two times may exceed the shorter and be `level`.
      default: 0.1
    BenchmarkRequest:
      type: object
      allOf: [{$ref: "#/components/schemas/WorkloadKeys"}]
      unevaluatedProperties: false
      properties:
        workload:
          enum: [transpose, halo, fft, links]
          description: |
            The transposes XY, YZ, ZY and YX; one halo update; a forward and an inverse FFT; or the
            links between ranks, which take only `warmup`, `trials`, `baseline` and `tolerance`.
          default: transpose
        baseline:
          $ref: "#/components/schemas/Baseline"
          description: Gives the result a `verdict`. With no case in common it is a 422.
        tolerance: {$ref: "#/components/schemas/Tolerance"}
        sweep:
          type: object
          description: |
            The values to try, or one value, for any of the other keys. Every combination is a case,
            the last key changing fastest. All are checked before the first runs, and there may be
            4096. `"gdims": [8, 4, 2]` is three cubes, and `"pdims": [2, 4]` one process grid.
          additionalProperties:
            anyOf: [{type: array, minItems: 1}, {type: string}, {type: number}, {type: boolean}]
    AutotuneRequest:
      type: object
      allOf: [{$ref: "#/components/schemas/WorkloadKeys"}]
      description: |
        Non-zero `pdims` and named backends stay as given. Where an option is given under both
        cuDecomp's name and `benchmark`'s, cuDecomp's wins.
      unevaluatedProperties: false
      required: [gdims]
      properties:
        workload: {$ref: "#/components/schemas/Workload", default: transpose}
        n_warmup_trials: {type: integer, minimum: 0, maximum: 1000000, default: 3}
        n_trials: {type: integer, minimum: 1, maximum: 1000000, default: 5}
        grid_mode:
          $ref: "#/components/schemas/Workload"
          description: Which traffic chooses the process grid. The other kind is tuned on that.
        allow_uneven_decompositions: {$ref: "#/components/schemas/Flag", default: true}
        disable_direct_backends: {$ref: "#/components/schemas/Flag", default: false}
        disable_mpi_backends: {$ref: "#/components/schemas/Flag", default: false}
        disable_nccl_backends: {$ref: "#/components/schemas/Flag", default: false}
        disable_nvshmem_backends: {$ref: "#/components/schemas/Flag", default: false}
        skip_threshold:
          type: number
          minimum: 0
          description: Drop a candidate if this times its first trial exceeds the best mean.
          default: 0
        autotune_transpose_backend:
          {$ref: "#/components/schemas/Flag", description: By default where it is `auto`.}
        autotune_halo_backend:
          $ref: "#/components/schemas/Flag"
          description: By default where it is `auto` and there is a halo.
        transpose_use_inplace_buffers: {$ref: "#/components/schemas/StepFlagsInput"}
        transpose_op_weights:
          description: The cost is the weighted sum. A transpose of weight 0 is not run.
          default: 1
          anyOf:
            - {type: number, minimum: 0}
            - {type: array, minItems: 4, maxItems: 4, items: {type: number, minimum: 0}}
        transpose_input_halo_extents: {$ref: "#/components/schemas/StepCountsInput"}
        transpose_output_halo_extents: {$ref: "#/components/schemas/StepCountsInput"}
        transpose_input_padding: {$ref: "#/components/schemas/StepCountsInput"}
        transpose_output_padding: {$ref: "#/components/schemas/StepCountsInput"}
        halo_extents:
          $ref: "#/components/schemas/CountsInput"
          description: Of the halo workload alone, where `halo` is the transposes' too.
        halo_periods: {$ref: "#/components/schemas/FlagsInput"}
        halo_padding: {$ref: "#/components/schemas/CountsInput"}
        time_limit_s:
          type: number
          minimum: 0
          description: Skip the candidates that remain after so long. 0 is no limit.
          default: 0
        save_as:
          $ref: "#/components/schemas/Name"
          description: |
            Create the winning grid. One of that name with other settings stays, and the job warns.
            With other `gdims` it is a 409, before any tuning.
        refresh:
          $ref: "#/components/schemas/Flag"
          description: Measure even if the history has the answer.
          default: false
        preset:
          description: |
            Time what this solver moves for a domain of `gdims`, among the backends that it can use.
            Keys that describe the workload's layout are then refused.
          enum: [cans, xcompact3d]
        ipencil_axis: {enum: [1, 2, 3], default: 1, description: Of the preset `cans`.}
        is_poisson_dtdma: {$ref: "#/components/schemas/Flag", default: false, description: Likewise.}
    FileKeys:
      type: object
      description: The array's options mean what they do in the query of `/data`.
      required: [path]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        path: {type: string, minLength: 1, description: "Relative to `--data-dir`, or absolute and inside it."}
        format:
          $ref: "#/components/schemas/FileFormat"
          description: |
            By default `npy` for `.npy`; `hdf5` for `.h5`, `.hdf5`, `.nc` and `.nc4`, and when
            loading for `.hdf`; none for the suffixes of other formats; and otherwise `raw`.
            A file that is loaded and has HDF5's or NetCDF's signature is `hdf5` whatever its suffix.
        dataset:
          type: string
          description: Of HDF5. By default the file's only 3-D one, or when saving the field's name.
        start: {$ref: "#/components/schemas/CountsInput", description: "In the file's array, or when saving in the field."}
        stride: {$ref: "#/components/schemas/CountsInput", default: 1}
        count: {$ref: "#/components/schemas/CountsInput", description: By default as many as fit.}
        index_order: {$ref: "#/components/schemas/IndexOrder", description: By default `zyx` in HDF5 unless the file names its axes.}
        fortran_order: {$ref: "#/components/schemas/Flag"}
        order: {$ref: "#/components/schemas/Order"}
        lanes: {enum: [packed, padded, planar], default: packed}
        offset:
          $ref: "#/components/schemas/Count"
          description: Bytes before a raw array.
        trailer:
          description: Bytes after it.
          default: 0
          anyOf: [{$ref: "#/components/schemas/Count"}, {const: any}]
        byte_order:
          description: A `.npy`, HDF5 or Fortran file that is loaded shows its own.
          enum: [little, big]
          default: little
    LoadRequest:
      type: object
      allOf: [{$ref: "#/components/schemas/FileKeys"}]
      unevaluatedProperties: false
      required: [field]
      properties:
        grid:
          $ref: "#/components/schemas/Name"
          description: For a new field. It can do without if the file or `file_gdims` gives the size.
        dtype:
          $ref: "#/components/schemas/DtypeInput"
          description: Of a new field from a raw file or a record; `f64` by default.
        file_gdims:
          $ref: "#/components/schemas/SizesInput"
          description: The points of the array in such a file; by default the field's.
        replace: {$ref: "#/components/schemas/Replace"}
        record: {$ref: "#/components/schemas/Count", description: Of a Fortran file., default: 0}
        step:
          type: integer
          description: >-
            An index along the dataset's dimension of time; a negative one counts from the end.
            Needed where there are several.
        decode:
          $ref: "#/components/schemas/Flag"
          description: >-
            Follow NetCDF's attributes: unpack the values, and make the missing ones NaN. Otherwise
            they load as they are stored.
          default: true
        coordinates:
          $ref: "#/components/schemas/CoordinatesInput"
          description: In place of the file's; of the points that are loaded, or of all the file's.
        time: {type: number, description: In place of the file's.}
    SaveRequest:
      type: object
      allOf: [{$ref: "#/components/schemas/FileKeys"}]
      description: >-
        An old file may lose nothing but the older values of what is saved. All else in it is kept, or
        the save is a 422 that names it. The bytes of `offset` and `trailer` are the old file's, or zeros.
      unevaluatedProperties: false
      properties:
        fields:
          description: In place of `field`, for HDF5; names, or an object from dataset to name.
          anyOf:
            - $ref: "#/components/schemas/Name"
            - {type: array, minItems: 1, maxItems: 32, items: {$ref: "#/components/schemas/Name"}}
            - {type: object, additionalProperties: {$ref: "#/components/schemas/Name"}}
        extras:
          type: object
          description: Up to 256 small datasets, of `i64` if written as integers and else of `f64`.
          additionalProperties: {$ref: "#/components/schemas/Element"}
        overwrite:
          $ref: "#/components/schemas/Flag"
          description: Replace the file and its `.xmf` even if they are read-only, or would lose something else.
          default: false
        xdmf:
          $ref: "#/components/schemas/Flag"
          description: Write `NAME.xmf` beside the file, for ParaView.
          default: false
        time:
          type: [number, string]
          description: For that file and for HDF5. By default each field's own.
        coordinates:
          type: object
          description: Likewise; of the points that are saved, or of all. XDMF has indices where there are none.
          additionalProperties: false
          properties:
            x: {$ref: "#/components/schemas/Element"}
            y: {$ref: "#/components/schemas/Element"}
            z: {$ref: "#/components/schemas/Element"}
        trailer_values:
          $ref: "#/components/schemas/Element"
          description: Up to 64 reals that end a raw file, in the field's precision.
    BoundaryRule:
      description: >
        What lies beyond an edge: one of np.pad's modes, a number, or for `wall` twice that number
        less the symmetric value. A null is no rule.
      oneOf:
        - {enum: [periodic, symmetric, reflect, edge]}
        - {type: number}
        - {type: "null"}
        - type: object
          additionalProperties: false
          required: [wall]
          properties:
            wall: {type: number}
    Boundary:
      description: One rule for every edge, or for x, y and z each a rule or a [low, high] pair.
      oneOf:
        - {$ref: "#/components/schemas/BoundaryRule"}
        - type: array
          minItems: 3
          maxItems: 3
          items:
            oneOf:
              - {$ref: "#/components/schemas/BoundaryRule"}
              - {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/BoundaryRule"}}
    TransformKind:
      description: Those with a number equal scipy.fft.dct and dst of that type.
      enum: [fourier, dct1, dct2, dct3, dct4, dst1, dst2, dst3, dst4]
    Wall: {enum: [periodic, neumann, dirichlet]}
    AxisLists:
      type: object
      description: Numbers for some of the axes.
      additionalProperties: false
      properties:
        x: {$ref: "#/components/schemas/NumberList"}
        y: {$ref: "#/components/schemas/NumberList"}
        z: {$ref: "#/components/schemas/NumberList"}
    CoordinatesInput:
      $ref: "#/components/schemas/AxisLists"
      description: The position of each of the field's points, along some of the axes.
    TimeInput: {type: number, description: The time that the field's values belong to.}
    NumberList:
      anyOf:
        - {type: number}
        - {type: array, minItems: 1, items: {type: number}}
    FftRequest:
      type: object
      description: |
        Of `f32`, `f64`, `c64` or `c128`. Forward along x, a real field gives nx/2+1 points on the
        grid `GRID.half`; it stays real if no axis is `fourier`. The result lies in the pencils where
        the transform ends.
      additionalProperties: false
      required: [field]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        out:
          $ref: "#/components/schemas/Name"
          description: If it exists it needs the result's points and type, and keeps its layout.
        direction: {enum: [forward, inverse], default: forward}
        axes: {$ref: "#/components/schemas/AxesInput", default: [x, y, z]}
        kinds:
          description: For x, y and z. By default `fourier`, but an inverse undoes the field's own kinds.
          anyOf:
            - $ref: "#/components/schemas/TransformKind"
            - {type: array, minItems: 3, maxItems: 3, items: {$ref: "#/components/schemas/TransformKind"}}
        norm: {$ref: "#/components/schemas/Norm", default: backward}
        real_nx:
          $ref: "#/components/schemas/Count"
          description: |
            Makes an inverse real, or with 0 complex. By default halved modes give the points that they
            came from, which are complex while another axis still holds Fourier modes.
    SpectrumRequest:
      type: object
      description: |
        A mode lies in the shell to which |k| / `shell_width` rounds. Halves go to the even shell, and
        whatever lies within a relative 1e-14 of a half is one.
      additionalProperties: false
      required: [fields]
      properties:
        fields:
          description: Of one size. Each lane of a vector field counts as a field.
          anyOf:
            - $ref: "#/components/schemas/Name"
            - {type: array, minItems: 1, maxItems: 64, items: {$ref: "#/components/schemas/Name"}}
        lengths: {$ref: "#/components/schemas/LengthsInput"}
        shell_width: {type: number, minimum: 1.0e-100, maximum: 1.0e+100, default: 1}
        axes:
          $ref: "#/components/schemas/AxesInput"
          description: Those transformed; by default all that are not kept. The others are averaged.
        keep:
          description: Axes with a spectrum for each of their points.
          anyOf:
            - $ref: "#/components/schemas/AxesInput"
            - {type: array, maxItems: 0}
        out:
          $ref: "#/components/schemas/Name"
          description: |
            An f64 field that takes the energies in place of the reply. The shells run along the
            first axis that is not kept.
    PoissonRequest:
      type: object
      additionalProperties: false
      required: [field]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        out: {$ref: "#/components/schemas/Name", description: As in `fft`.}
        lengths: {$ref: "#/components/schemas/LengthsInput"}
        operator: {$ref: "#/components/schemas/Laplacian", description: "`spectral`, or with `faces` always `fd2`."}
        boundary:
          description: >
            For x, y and z, each one word or a [low, high] pair of walls. A wall lies half a cell
            outside the last point, and the slope (`neumann`) or the value (`dirichlet`) is zero there.
          default: periodic
          anyOf:
            - $ref: "#/components/schemas/Wall"
            - type: array
              minItems: 3
              maxItems: 3
              items:
                anyOf:
                  - $ref: "#/components/schemas/Wall"
                  - {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/Wall"}}
        faces:
          $ref: "#/components/schemas/AxisLists"
          description: >
            Stretches one axis that has walls: the rising positions of its cells' faces, one more
            than its points. They override its length.
        shift:
          description: The s of Laplacian(u) - s u = f, up to 1e200. Above 0, no mean is removed.
          type: [number, "null"]
          minimum: 0
          default: 0
    SolveRequest:
      type: object
      description: >
        With 2m + 1 bands, the sum over j of bands[j][i] * out[i + j - m] is the right side at i. A
        singular system is refused, and so is one whose inverse magnifies by 2^44 or more once each
        row is scaled to 1.
      additionalProperties: false
      required: [axis, bands]
      oneOf: [{required: [field]}, {required: [expr, out]}]
      properties:
        field: {$ref: "#/components/schemas/Name", description: The right side.}
        expr: {$ref: "#/components/schemas/Expression"}
        let: {$ref: "#/components/schemas/Let"}
        boundary: {$ref: "#/components/schemas/Boundary"}
        boundaries: {$ref: "#/components/schemas/Boundaries"}
        grid: {$ref: "#/components/schemas/Name", description: For a new `out`.}
        out:
          $ref: "#/components/schemas/Name"
          description: As in `compute`, but of f32, f64, c64 or c128. By default the field itself.
        axis: {$ref: "#/components/schemas/AxisInput"}
        bands:
          description: Lowest first; each a number, or an array with one for each point of the axis.
          type: array
          anyOf: [{minItems: 3, maxItems: 3}, {minItems: 5, maxItems: 5}]
          items: {type: [number, array], minItems: 1, items: {type: number}}
        periodic:
          $ref: "#/components/schemas/Flag"
          description: Indices wrap. Otherwise terms beyond the ends are left out.
          default: false
    ResampleRequest:
      type: object
      description: >
        The new size is `gdims`, or that of `grid` or an existing `out`, or else the field's with as
        many points as there are `positions`.
      additionalProperties: false
      required: [field]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        out: {$ref: "#/components/schemas/Name", description: As in `fft`.}
        gdims: {$ref: "#/components/schemas/SizesInput", description: A new field then lies on `GRID.sized`.}
        grid: {$ref: "#/components/schemas/Name"}
        method: {$ref: "#/components/schemas/ResampleMethod", default: linear}
        positions:
          $ref: "#/components/schemas/AxisLists"
          description: >
            For `linear`: where each new point lies, as a fractional index of the old ones. From n
            points to m the default is (i + 0.5) n / m - 0.5.
        boundary:
          $ref: "#/components/schemas/Boundary"
          description: Needed where a position lies beyond the first or the last point.
    SampleRequest:
      type: object
      description: A point that is NaN, or past an edge that has no rule, is refused.
      additionalProperties: false
      required: [field, points]
      properties:
        field: {$ref: "#/components/schemas/Name"}
        points:
          description: Each is x, y and z as fractional indices. For many, name a field of three lanes.
          anyOf:
            - $ref: "#/components/schemas/Name"
            - $ref: "#/components/schemas/Position"
            - {type: array, minItems: 1, items: {$ref: "#/components/schemas/Position"}}
        physical:
          $ref: "#/components/schemas/Flag"
          description: |
            The points are in the field's coordinates, which must rise or fall; an axis of one point
            needs none. Beyond the ends they go on at their last spacing, and where they wrap, the gap
            is the mean of the first and the last.
          default: false
        method:
          description: "`linear` makes f64 of integers. `nearest` takes the higher index at a half."
          enum: [linear, nearest]
          default: linear
        boundary: {$ref: "#/components/schemas/Boundary"}
        out:
          $ref: "#/components/schemas/Name"
          description: A field for the values, with the size of `points`; a list runs along x.
    Position: {type: array, minItems: 3, maxItems: 3, items: {type: number}}
    ResampleMethod:
      description: "`spectral` equals scipy.signal.resample along each axis."
      enum: [linear, spectral]
    PipelineRequest:
      type: object
      additionalProperties: false
      required: [steps]
      properties:
        steps:
          description: All forms are checked before the first runs.
          anyOf:
            - type: array
              minItems: 1
              maxItems: 1024
              items: {$ref: "#/components/schemas/PipelineStep"}
            - $ref: "#/components/schemas/PipelineStep"
    PipelineStep:
      type: object
      description: One operation, with its request.
      additionalProperties: false
      minProperties: 1
      maxProperties: 1
      properties:
        transpose: {$ref: "#/components/schemas/TransposeRequest"}
        halo: {$ref: "#/components/schemas/HaloRequest"}
        fill: {$ref: "#/components/schemas/PatternRequest"}
        verify: {$ref: "#/components/schemas/PatternRequest"}
        copy: {$ref: "#/components/schemas/CopyRequest"}
        compute: {$ref: "#/components/schemas/ComputeRequest"}
        reduce: {$ref: "#/components/schemas/ReduceRequest"}
        histogram: {$ref: "#/components/schemas/HistogramRequest"}
        barrier: {$ref: "#/components/schemas/BarrierRequest"}
        benchmark: {$ref: "#/components/schemas/BenchmarkRequest"}
        autotune: {$ref: "#/components/schemas/AutotuneRequest"}
        load: {$ref: "#/components/schemas/LoadRequest"}
        save: {$ref: "#/components/schemas/SaveRequest"}
        fft: {$ref: "#/components/schemas/FftRequest"}
        spectrum: {$ref: "#/components/schemas/SpectrumRequest"}
        poisson: {$ref: "#/components/schemas/PoissonRequest"}
        solve: {$ref: "#/components/schemas/SolveRequest"}
        resample: {$ref: "#/components/schemas/ResampleRequest"}
        sample: {$ref: "#/components/schemas/SampleRequest"}

    # Resources.

    GridSettings:
      type: object
      required: [gdims, pdims, gdims_dist, rank_order, remainder, mem_order, transpose_backend,
                 halo_backend]
      properties:
        gdims: {$ref: "#/components/schemas/Triple"}
        pdims: {$ref: "#/components/schemas/Pair"}
        gdims_dist: {$ref: "#/components/schemas/Triple"}
        rank_order: {$ref: "#/components/schemas/RankOrder"}
        remainder: {$ref: "#/components/schemas/Remainder"}
        mem_order:
          {type: array, minItems: 3, maxItems: 3, items: {$ref: "#/components/schemas/Order"}}
        transpose_backend: {$ref: "#/components/schemas/TransposeBackend"}
        halo_backend: {$ref: "#/components/schemas/HaloBackend"}
    Grid:
      type: object
      allOf: [{$ref: "#/components/schemas/GridSettings"}]
      unevaluatedProperties: false
      required: [name]
      properties:
        name: {$ref: "#/components/schemas/Name"}
    Pencil:
      type: object
      additionalProperties: false
      required: [start, count, shape, order, size, neighbors]
      properties:
        rank: {$ref: "#/components/schemas/Count", description: In a field.}
        start: {$ref: "#/components/schemas/Triple", description: Of the global box it owns.}
        count: {$ref: "#/components/schemas/Triple"}
        shape: {$ref: "#/components/schemas/Triple", description: count + 2 halo + padding.}
        order: {$ref: "#/components/schemas/Order"}
        size: {$ref: "#/components/schemas/Count", description: The product of `shape`.}
        neighbors:
          type: array
          description: Per axis the ranks below and above, or -1. A field's are not periodic.
          minItems: 3
          maxItems: 3
          items: {type: array, minItems: 2, maxItems: 2, items: {type: integer, minimum: -1}}
        pitch: {$ref: "#/components/schemas/Count", description: "In a field, bytes per row."}
    Field:
      type: object
      additionalProperties: false
      required: [name, grid, gdims, bytes, dtype, axis, halo, padding, memory, row_align, pencils]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        grid: {$ref: "#/components/schemas/Name"}
        gdims: {$ref: "#/components/schemas/Triple"}
        bytes: {$ref: "#/components/schemas/Count", description: Of the global array.}
        dtype: {$ref: "#/components/schemas/Dtype"}
        axis: {$ref: "#/components/schemas/Axis"}
        halo: {$ref: "#/components/schemas/Triple"}
        padding: {$ref: "#/components/schemas/Triple"}
        memory: {$ref: "#/components/schemas/Memory"}
        row_align: {$ref: "#/components/schemas/Count"}
        basis:
          type: array
          minItems: 3
          maxItems: 3
          items: {enum: [points, fourier, halved, dct1, dct2, dct3, dct4, dst1, dst2, dst3, dst4]}
          description: What the index counts along x, y and z. Absent if all three count points.
        real_nx:
          $ref: "#/components/schemas/Count"
          description: Of the real field whose transform this is.
        coordinates:
          type: object
          description: The position of each point, along the axes that have them.
          propertyNames: {enum: [x, y, z]}
          additionalProperties: {type: array, items: {type: [number, string]}}
        time: {type: [number, string], description: That its values belong to.}
        index_order:
          $ref: "#/components/schemas/IndexOrder"
          description: |
            Of the array that was last uploaded or loaded into it, unless that was `xyz` or `xyzc`. A new
            result with the points of its first input has that one's. A download uses it only if asked to.
        pencils: {type: array, items: {$ref: "#/components/schemas/Pencil", required: [rank, pitch]}}
        etag: {type: string, description: "In a listing with `etags`, the `ETag` of its download."}
        warning: {type: string, description: After an upload whose shape may have been misread.}
    Folder:
      type: object
      additionalProperties: false
      required: [kind, entries, total, next]
      properties:
        kind: {const: folder}
        entries:
          type: array
          description: One page, by name, with numbers in their order.
          items:
            type: object
            additionalProperties: false
            required: [name, kind, link]
            properties:
              name: {type: string}
              kind: {enum: [file, folder, other], description: A link that leads out is `other`.}
              link: {type: boolean}
              bytes: {$ref: "#/components/schemas/Count"}
        total: {$ref: "#/components/schemas/Count"}
        next: {type: [integer, "null"], description: "The `offset` of the next page, if there is one."}
    DataFile:
      type: object
      additionalProperties: false
      required: [kind, format, bytes, arrays, abridged]
      properties:
        kind: {const: file}
        format: {$ref: "#/components/schemas/FileFormat", description: As its bytes show it.}
        bytes: {$ref: "#/components/schemas/Count"}
        arrays:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, shape, dtype]
            properties:
              name: {type: string, description: "A dataset's, a record's number, or empty."}
              shape: {type: [array, "null"], items: {$ref: "#/components/schemas/Count"}}
              dtype: {anyOf: [{$ref: "#/components/schemas/Dtype"}, {type: "null"}]}
              dimensions:
                type: array
                description: Their names or labels, where the file has any.
                items: {type: [string, "null"]}
              steps: {$ref: "#/components/schemas/Count", description: "Along its dimension of time, if it has one."}
              bytes: {$ref: "#/components/schemas/Count", description: Of a record.}
              unreadable: {type: string, description: Why it cannot be loaded.}
              values:
                $ref: "#/components/schemas/Values"
                description: Of one that is 0-D, or 1-D with at most 4096.
        abridged: {type: boolean, description: There are more than these 1000 arrays.}
    Decomposition:
      type: object
      additionalProperties: false
      required: [pdims, ranks, elements, bytes, imbalance, workspace, candidates, pencils]
      properties:
        pdims: {$ref: "#/components/schemas/Pair"}
        ranks: {$ref: "#/components/schemas/Count"}
        elements: {$ref: "#/components/schemas/Count"}
        bytes: {$ref: "#/components/schemas/Count", description: Of one field without halos.}
        imbalance: {type: number, description: The largest pencil over the mean.}
        workspace:
          type: object
          description: Bytes per rank for a staged backend that is not pipelined.
          additionalProperties: false
          required: [transpose, halo]
          properties:
            transpose: {$ref: "#/components/schemas/Count"}
            halo: {$ref: "#/components/schemas/Count"}
        candidates:
          type: array
          description: The process grids that leave no pencil empty.
          items: {$ref: "#/components/schemas/Pair"}
        pencils:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [rank, coords, x, y, z]
            properties:
              rank: {$ref: "#/components/schemas/Count"}
              coords: {$ref: "#/components/schemas/Pair"}
              x: {$ref: "#/components/schemas/Pencil"}
              y: {$ref: "#/components/schemas/Pencil"}
              z: {$ref: "#/components/schemas/Pencil"}
    Versions:
      type: object
      description: Of pencild, and of the libraries in use.
      required: [pencild]
      properties: {pencild: {type: string}}
      additionalProperties: {type: string}
    Backend:
      type: object
      additionalProperties: false
      required: [name, available, reason]
      properties:
        name: {type: string}
        available: {type: boolean}
        reason: {type: [string, "null"], description: Why it is not available.}
    Backends: {type: array, items: {$ref: "#/components/schemas/Backend"}}
    Cluster:
      type: object
      additionalProperties: false
      required: [ranks, nodes, device, device_reason, ranks_per_device, cuda_aware_mpi,
                 auto_backend, queued_jobs, workers, transpose_backends, halo_backends, versions,
                 limits]
      properties:
        ranks: {$ref: "#/components/schemas/Count"}
        nodes: {$ref: "#/components/schemas/Count"}
        device: {$ref: "#/components/schemas/Device"}
        device_reason: {type: string}
        ranks_per_device: {$ref: "#/components/schemas/Count"}
        cuda_aware_mpi: {type: boolean}
        auto_backend: {type: string, description: "What `auto` uses, and why."}
        queued_jobs: {$ref: "#/components/schemas/Count"}
        workers:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [rank, host, pid, device_name, memory_used, memory_pooled, memory_limit]
            properties:
              rank: {$ref: "#/components/schemas/Count"}
              host: {type: string}
              pid: {type: integer}
              device_name: {type: string}
              memory_used:
                {$ref: "#/components/schemas/Count", description: By fields and open transfers.}
              memory_pooled:
                $ref: "#/components/schemas/Count"
                description: By spare buffers and workspaces, which give way to fields.
              memory_limit: {$ref: "#/components/schemas/Count"}
        links:
          type: array
          description: >-
            Bandwidth between ranks, measured at the start on the way that `auto` takes, with all
            ranks receiving at once. A rank has a link from each other rank of its node, up to 15,
            and from one rank on each of two other nodes. Sorted by `to`. Empty on one rank,
            and with `PENCIL_MEASURE_LINKS=off`.
          items:
            type: object
            additionalProperties: false
            required: [from, to, backend, gb_per_s]
            properties:
              from: {$ref: "#/components/schemas/Count"}
              to: {$ref: "#/components/schemas/Count"}
              backend: {enum: [direct, nccl, mpi]}
              gb_per_s: {type: number}
        transpose_backends: {$ref: "#/components/schemas/Backends"}
        halo_backends: {$ref: "#/components/schemas/Backends"}
        fft: {$ref: "#/components/schemas/Backend", description: "`cufft` or `fftw`."}
        hdf5: {$ref: "#/components/schemas/Backend"}
        expressions: {$ref: "#/components/schemas/Backend", description: "`nvrtc` or `builtin`."}
        has_data_dir: {type: boolean, description: Whether `load` and `save` are allowed.}
        versions: {$ref: "#/components/schemas/Versions"}
        limits:
          type: object
          required: [json_body_bytes, axis_points, decompose_ranks, queued_jobs, remembered_jobs,
                     pipeline_steps, sweep_cases, result_numbers, names, connections, message_bytes,
                     op_timeout_s, idle_timeout_s]
          additionalProperties: {type: number}
          properties:
            json_body_bytes: {type: number}
            axis_points: {type: number}
            decompose_ranks: {type: number}
            queued_jobs: {type: number}
            queued_bytes: {type: number, description: "Of their requests, as compact JSON."}
            remembered_jobs: {type: number}
            pipeline_steps: {type: number}
            sweep_cases: {type: number}
            result_numbers: {type: number}
            names: {type: number}
            fields: {type: number, description: Fewer than `names` where the system's limits bind.}
            connections: {type: number, description: Less than 512 where `ulimit -n` is low.}
            message_bytes: {type: number}
            op_timeout_s: {type: number}
            idle_timeout_s: {type: number}

    # Jobs.

    OperationName:
      enum: [transpose, halo, fill, verify, copy, compute, reduce, histogram, barrier, benchmark,
             autotune, load, save, fft, spectrum, poisson, solve, resample, sample, pipeline]
    AttachedJob:
      type: string
      format: binary
      description: |
        A `Job` as one line of JSON, and then a `.npy` file for each array of numbers in the result of
        `reduce`, `histogram`, `spectrum` or `sample`, also as a pipeline's steps. In the array's place
        the result has `{"$npy": OFFSET}`: its file begins so many bytes after the line's newline.
        Spaces fill the line and the gaps, so that files and their values begin at multiples of 64
        bytes. The indices are those of the JSON, in either storage order. Complex numbers are
        complex, and `modes` and plain `counts` are i64.

        The request that begins a job decides whether it has such arrays. They are then free of
        `result_numbers`, except in a pipeline. Any other job, and one whose result is a single
        number, comes as `application/json`. A job with such arrays can be had in every other form
        too; but beyond four times `result_numbers` its JSON is `abridged`, and its CSV is a 422.
    JobState: {enum: [queued, running, done, failed, cancelled]}
    Progress:
      type: object
      description: Counts a sweep's cases, and otherwise units of the job's own.
      required: [done, total]
      properties:
        done: {$ref: "#/components/schemas/Count"}
        total: {$ref: "#/components/schemas/Count"}
    Job:
      type: object
      additionalProperties: false
      required: [id, op, state, created, request, timing]
      properties:
        id: {type: string}
        op: {$ref: "#/components/schemas/OperationName"}
        state: {$ref: "#/components/schemas/JobState"}
        created: {type: string, format: date-time}
        request: {type: object, additionalProperties: true, description: As it was sent.}
        timing:
          type: object
          additionalProperties: false
          required: [queue_ms, run_ms]
          properties:
            queue_ms: {$ref: "#/components/schemas/Measure"}
            run_ms: {$ref: "#/components/schemas/Measure"}
        progress: {$ref: "#/components/schemas/Progress", unevaluatedProperties: false}
        machine: {$ref: "#/components/schemas/Machine"}
        result:
          description: A job that failed or was cancelled keeps what it had, such as earlier cases.
        error: {$ref: "#/components/schemas/Problem"}
        another_service:
          const: true
          description: It is queued or running on another service that shares the history.
        abridged: {const: true, description: A listing has left out a long result; or plain JSON one that has too many numbers.}
        warning:
          type: string
          description: Sentences for the user, such as that the history does not have the job yet.
        pipeline: {type: string, description: The id of the pipeline of which this job is a step.}
      allOf:
        - if: {properties: {state: {const: done}, abridged: false}}
          then: {required: [result]}
        - if: {properties: {state: {enum: [failed, cancelled]}}}
          then: {required: [error]}
        - oneOf:
            - properties: {op: {const: transpose}, result: {$ref: "#/components/schemas/TransposeResult"}}
            - properties: {op: {const: halo}, result: {$ref: "#/components/schemas/HaloResult"}}
            - properties: {op: {const: fill}, result: {$ref: "#/components/schemas/FillResult"}}
            - properties: {op: {const: verify}, result: {$ref: "#/components/schemas/VerifyResult"}}
            - properties: {op: {const: copy}, result: {$ref: "#/components/schemas/CopyResult"}}
            - properties: {op: {enum: [compute, solve]}, result: {$ref: "#/components/schemas/ComputeResult"}}
            - properties: {op: {enum: [reduce, sample]}, result: {$ref: "#/components/schemas/ReduceResult"}}
            - properties: {op: {const: histogram}, result: {$ref: "#/components/schemas/HistogramResult"}}
            - properties: {op: {const: barrier}, result: {$ref: "#/components/schemas/BarrierResult"}}
            - properties: {op: {const: benchmark}, result: {$ref: "#/components/schemas/BenchmarkResult"}}
            - properties: {op: {const: autotune}, result: {$ref: "#/components/schemas/AutotuneResult"}}
            - properties: {op: {const: load}, result: {$ref: "#/components/schemas/FileResult"}}
            - properties: {op: {const: save}, result: {$ref: "#/components/schemas/FileResult"}}
            - properties: {op: {const: fft}, result: {$ref: "#/components/schemas/FftResult"}}
            - properties: {op: {const: spectrum}, result: {$ref: "#/components/schemas/SpectrumResult"}}
            - properties: {op: {const: poisson}, result: {$ref: "#/components/schemas/PoissonResult"}}
            - properties: {op: {const: resample}, result: {$ref: "#/components/schemas/ResampleResult"}}
            - properties: {op: {const: pipeline}, result: {$ref: "#/components/schemas/PipelineResult"}}
    Machine:
      type: object
      description: What a benchmark or an autotune ran on.
      additionalProperties: false
      required: [ranks, nodes, device, devices, ranks_per_device, cuda_aware_mpi,
                 max_message_bytes, versions]
      properties:
        ranks: {$ref: "#/components/schemas/Count"}
        nodes: {$ref: "#/components/schemas/Count"}
        device: {$ref: "#/components/schemas/Device"}
        devices:
          type: object
          description: The number of ranks on each kind of device.
          additionalProperties: {$ref: "#/components/schemas/Count"}
        ranks_per_device: {$ref: "#/components/schemas/Count"}
        cuda_aware_mpi: {type: boolean}
        max_message_bytes: {$ref: "#/components/schemas/Count"}
        versions: {$ref: "#/components/schemas/Versions"}
    TransposeResult:
      type: object
      additionalProperties: false
      required: [from, to, backend, bytes, ms, gb_per_s]
      properties:
        from: {$ref: "#/components/schemas/Axis"}
        to: {$ref: "#/components/schemas/Axis"}
        backend: {$ref: "#/components/schemas/UsedBackend"}
        bytes: {$ref: "#/components/schemas/Count", description: Of the global array.}
        ms: {$ref: "#/components/schemas/Measure", description: On the slowest rank.}
        gb_per_s: {$ref: "#/components/schemas/Measure", description: Read plus written.}
    HaloResult:
      type: object
      additionalProperties: false
      required: [backend, bytes, ms]
      properties:
        backend: {$ref: "#/components/schemas/UsedBackend"}
        bytes: {$ref: "#/components/schemas/Count", description: Written on all ranks.}
        ms: {$ref: "#/components/schemas/Measure"}
    FillResult: {type: object, additionalProperties: false}
    VerifyResult:
      type: object
      additionalProperties: false
      required: [mismatches]
      properties:
        mismatches: {$ref: "#/components/schemas/Count"}
    CopyResult:
      type: object
      additionalProperties: false
      required: [bytes, ms]
      properties:
        bytes: {$ref: "#/components/schemas/Count", description: Written.}
        ms: {$ref: "#/components/schemas/Measure"}
    ComputeResult:
      type: object
      additionalProperties: false
      required: [out, grid, dtype, axis, ms]
      properties:
        out: {$ref: "#/components/schemas/Name"}
        grid: {$ref: "#/components/schemas/Name"}
        dtype: {$ref: "#/components/schemas/Dtype"}
        axis: {$ref: "#/components/schemas/Axis"}
        ms: {$ref: "#/components/schemas/Measure"}
    HistogramResult:
      type: object
      description: |
        As CSV, a row for each count: in a list its `weight`, its index on the kept axes, `low`, `high`, in a joint histogram
        `low2` and `high2`, and `count`.
      additionalProperties: false
      required: [edges, kept, outside, nan, ms]
      oneOf: [{required: [counts]}, {required: [out]}]
      properties:
        out: {$ref: "#/components/schemas/Name"}
        edges: {$ref: "#/components/schemas/Values", description: A joint histogram has two arrays.}
        counts:
          type: array
          description: Nested by any list of weights, along the kept axes in the order x, y, z, and then by bin.
          items: {anyOf: [{$ref: "#/components/schemas/Scalar"}, {type: array}]}
        kept: {type: array, items: {$ref: "#/components/schemas/Axis"}}
        outside: {$ref: "#/components/schemas/Count", description: "Points beyond the edges, in all."}
        nan: {$ref: "#/components/schemas/Count", description: "Points with a NaN, in all."}
        ms: {$ref: "#/components/schemas/Measure"}
    ReduceResult:
      type: object
      additionalProperties: false
      required: [dtype, ms]
      oneOf: [{required: [value]}, {required: [out]}]
      properties:
        value:
          $ref: "#/components/schemas/Values"
          description: Nested by any list, and then along the kept axes in the order x, y, z, or by rank. Samples nest along the axes that have several.
        out: {$ref: "#/components/schemas/Name"}
        dtype: {$ref: "#/components/schemas/Dtype"}
        ms: {$ref: "#/components/schemas/Measure"}
    BarrierResult:
      type: object
      additionalProperties: false
      required: [wait_ms]
      properties:
        wait_ms: {type: array, description: By rank., items: {$ref: "#/components/schemas/Measure"}}
    BenchmarkResult:
      type: object
      additionalProperties: false
      required: [cases]
      properties:
        cases: {$ref: "#/components/schemas/Cases"}
        links:
          type: array
          description: |
            Of the workload `links`, like `ranks` and `slow`; `cases` is then empty. They are those
            of `/v1/cluster`, each timed in one direction at a time and verified.
          items: {$ref: "#/components/schemas/Link"}
        ranks:
          type: array
          description: How fast each copies its own memory, for a tenth of a second at a time.
          items: {$ref: "#/components/schemas/RankSpeed"}
        slow:
          type: object
          description: Those that are below 0.6 of their `usual_gb_per_s`.
          additionalProperties: false
          required: [links, ranks]
          properties:
            links: {type: array, items: {$ref: "#/components/schemas/Link"}}
            ranks: {type: array, items: {$ref: "#/components/schemas/RankSpeed"}}
        verdict: {$ref: "#/components/schemas/Verdict", description: "With `baseline`, like `changed`."}
        changed: {$ref: "#/components/schemas/ChangedSettings"}
        job: {type: string, description: "In a pipeline, the id of this step's own job."}
    Speed:
      type: object
      allOf: [{$ref: "#/components/schemas/Judged"}]
      required: [gb_per_s, usual_gb_per_s, spread, slow]
      properties:
        gb_per_s: {$ref: "#/components/schemas/Measure", description: "In the best trial. One that seems slow gets up to 50 more."}
        usual_gb_per_s:
          $ref: "#/components/schemas/Measure"
          description: |
            Of the geometric means of the trials: the median among ranks, or among links within nodes;
            between nodes, the upper quartile. Only nodes with as many ranks are compared.
        spread: {$ref: "#/components/schemas/Measure", description: "The trials' standard deviation over their mean."}
        slow: {type: boolean}
    Link:
      type: object
      allOf: [{$ref: "#/components/schemas/Speed"}]
      unevaluatedProperties: false
      required: [from, to, from_host, to_host, backend]
      properties:
        from: {$ref: "#/components/schemas/Count"}
        to: {$ref: "#/components/schemas/Count"}
        from_host: {type: string}
        to_host: {type: string}
        backend: {enum: [direct, nccl, mpi]}
    RankSpeed:
      type: object
      allOf: [{$ref: "#/components/schemas/Speed"}]
      unevaluatedProperties: false
      required: [rank, host]
      properties:
        rank: {$ref: "#/components/schemas/Count"}
        host: {type: string}
    Verdict:
      description: |
        A pair is `slower` or `faster` if it differs by more than the tolerance, and more than the
        spread of either. A run is `slower` if any pair is, else `faster` if any is.
      enum: [slower, level, faster]
    Judged:
      type: object
      description: Where the baseline has its like.
      properties:
        speedup: {$ref: "#/components/schemas/Measure", description: "The baseline's time over this one's."}
        verdict: {$ref: "#/components/schemas/Verdict"}
    ChangedSettings:
      type: array
      description: The settings that each run holds fixed, at different values.
      items: {type: string}
    Pairs:
      type: array
      items:
        type: object
        allOf: [{$ref: "#/components/schemas/Judged"}]
        unevaluatedProperties: false
        required: [baseline_index, index, speedup, spread, verdict]
        properties:
          baseline_index: {$ref: "#/components/schemas/Count", description: "In the baseline's result."}
          index: {$ref: "#/components/schemas/Count", description: "In this job's."}
          spread: {$ref: "#/components/schemas/Measure", description: "The larger standard deviation, as a share of its measure."}
    Comparison:
      type: object
      additionalProperties: false
      required: [baseline, tolerance, measure, matched, contests, changed, cases, best, links, ranks,
                 verdict]
      properties:
        baseline: {$ref: "#/components/schemas/Baseline"}
        tolerance: {$ref: "#/components/schemas/Tolerance"}
        measure:
          description: What is divided, and picks the best. `cost_ms` is for two autotunes.
          enum: [cycle_ms, cost_ms, gb_per_s]
        matched:
          type: array
          description: The settings on which `cases` are paired, which vary within either run.
          items: {type: string}
        contests:
          type: array
          description: Those without `pdims` and `backend`, on which `best` is paired.
          items: {type: string}
        changed: {$ref: "#/components/schemas/ChangedSettings"}
        cases: {$ref: "#/components/schemas/Pairs"}
        best: {$ref: "#/components/schemas/Pairs", description: "The fastest case of each contest."}
        links: {$ref: "#/components/schemas/Pairs", description: "Paired by `from` and `to`."}
        ranks: {$ref: "#/components/schemas/Pairs"}
        verdict: {$ref: "#/components/schemas/Verdict", description: "Of `best` only where no `cases` are paired."}
    AutotuneResult:
      type: object
      additionalProperties: false
      required: [cases, skipped]
      dependentRequired: {best: [cached]}
      properties:
        best:
          $ref: "#/components/schemas/GridSettings"
          description: Ready to PUT as a grid. There whenever the tuning came to its end.
          unevaluatedProperties: false
        cases: {$ref: "#/components/schemas/Cases"}
        skipped:
          type: array
          items: {$ref: "#/components/schemas/Skip", unevaluatedProperties: false}
        saved: {type: boolean, description: With `save_as`. Whether that grid is now the winner.}
        cached: {type: boolean, description: The answer came from the history.}
        measured_by: {type: string, description: "The job that timed the cases; if `cached`, an earlier one."}
        job: {type: string, description: "In a pipeline, the id of this step's own job."}
        preset: {enum: [cans, xcompact3d], description: The members below come with it.}
        snippet: {type: string, description: Lines for the solver's input file.}
        notes: {type: array, items: {type: string}, description: What was and was not measured.}
        ranks_per_device: {$ref: "#/components/schemas/Count"}
    FileResult:
      type: object
      additionalProperties: false
      required: [bytes, ms]
      properties:
        bytes: {$ref: "#/components/schemas/Count", description: Of the points that were moved.}
        xdmf: {type: string, description: "The path of the `.xmf` that was saved, with links followed."}
        trailer_values:
          type: array
          description: After a load, where the trailer is 1 to 64 reals of the field's precision.
          items: {$ref: "#/components/schemas/Scalar"}
        ms: {$ref: "#/components/schemas/Measure"}
    FftResult:
      type: object
      additionalProperties: false
      required: [out, grid, dtype, axis, norm, ms, gflop_per_s]
      properties:
        out: {$ref: "#/components/schemas/Name"}
        grid: {$ref: "#/components/schemas/Name"}
        dtype: {$ref: "#/components/schemas/Dtype"}
        axis: {$ref: "#/components/schemas/Axis"}
        norm: {$ref: "#/components/schemas/Norm"}
        real_nx: {$ref: "#/components/schemas/Count", description: Of a real transform.}
        ms: {$ref: "#/components/schemas/Measure", description: Without planning and allocation.}
        gflop_per_s:
          $ref: "#/components/schemas/Measure"
          description: Counts 5 N log2 n for N points in transforms of n, and half if real.
    SpectrumResult:
      type: object
      additionalProperties: false
      required: [k, modes, total, lengths, shell_width, axes, keep, convention, ms]
      oneOf: [{required: [energy]}, {required: [out]}]
      properties:
        out: {$ref: "#/components/schemas/Name"}
        k: {type: array, items: {type: number}, description: Multiples of `shell_width`.}
        energy:
          type: array
          description: Indexed by the kept axes, in the order x, y, z, and then by the shell.
          items:
            anyOf:
              - $ref: "#/components/schemas/Measure"
              - type: array
                items:
                  anyOf:
                    - $ref: "#/components/schemas/Measure"
                    - {type: array, items: {$ref: "#/components/schemas/Measure"}}
        modes:
          type: array
          description: How many each shell has, with both members of a conjugate pair.
          items: {$ref: "#/components/schemas/Count"}
        total: {$ref: "#/components/schemas/Measure", description: The mean of |u|^2 / 2 over the whole domain.}
        shell_width: {type: number}
        axes: {type: array, items: {$ref: "#/components/schemas/Axis"}}
        keep: {type: array, items: {$ref: "#/components/schemas/Axis"}}
        lengths: {$ref: "#/components/schemas/Lengths"}
        convention: {type: string}
        ms: {$ref: "#/components/schemas/Measure"}
    PoissonResult:
      type: object
      additionalProperties: false
      required: [mean_removed, lengths, operator, convention, ms]
      properties:
        mean_removed: {$ref: "#/components/schemas/Element"}
        lengths: {$ref: "#/components/schemas/Lengths"}
        operator: {$ref: "#/components/schemas/Laplacian"}
        convention: {type: string}
        ms: {$ref: "#/components/schemas/Measure"}
    ResampleResult:
      type: object
      additionalProperties: false
      required: [out, grid, gdims, method, ms]
      properties:
        out: {$ref: "#/components/schemas/Name"}
        grid: {$ref: "#/components/schemas/Name"}
        gdims: {$ref: "#/components/schemas/Triple"}
        method: {$ref: "#/components/schemas/ResampleMethod"}
        ms: {$ref: "#/components/schemas/Measure"}
    PipelineResult:
      type: object
      additionalProperties: false
      required: [steps]
      properties:
        steps:
          type: array
          description: Of the steps that succeeded.
          items:
            anyOf:
              - $ref: "#/components/schemas/TransposeResult"
              - $ref: "#/components/schemas/HaloResult"
              - $ref: "#/components/schemas/FillResult"
              - $ref: "#/components/schemas/VerifyResult"
              - $ref: "#/components/schemas/CopyResult"
              - $ref: "#/components/schemas/ComputeResult"
              - $ref: "#/components/schemas/ReduceResult"
              - $ref: "#/components/schemas/HistogramResult"
              - $ref: "#/components/schemas/BarrierResult"
              - $ref: "#/components/schemas/BenchmarkResult"
              - $ref: "#/components/schemas/AutotuneResult"
              - $ref: "#/components/schemas/FileResult"
              - $ref: "#/components/schemas/FftResult"
              - $ref: "#/components/schemas/SpectrumResult"
              - $ref: "#/components/schemas/PoissonResult"
              - $ref: "#/components/schemas/ResampleResult"
    Skip:
      type: object
      required: [workload, pdims, backend, reason]
      properties:
        workload: {$ref: "#/components/schemas/Workload"}
        pdims: {$ref: "#/components/schemas/Pair", description: Zeros mean every process grid.}
        backend: {type: string}
        reason: {type: string}
    Cases: {type: array, items: {$ref: "#/components/schemas/Case", unevaluatedProperties: false}}
    Case:
      type: object
      allOf: [{$ref: "#/components/schemas/GridSettings"}, {$ref: "#/components/schemas/Judged"}]
      description: |
        Times are wall clock on the slowest rank, from a barrier until every rank's output is
        complete. The `transpose_` options are there where the plain keys do not already say them.
      required: [axis_contiguous, dtype, workload, backend, halo, padding, periodic, halo_axis,
                 in_place, warmup, trials, steps, cycle_ms, cost_ms, copy_ms, copy_fraction,
                 verified, ranks_per_device]
      properties:
        axis_contiguous:
          description: One flag where that gives `mem_order`, and otherwise one for each pencil.
          anyOf: [{type: boolean}, {$ref: "#/components/schemas/Flags"}]
        dtype: {$ref: "#/components/schemas/Dtype"}
        workload: {$ref: "#/components/schemas/Workload"}
        backend: {$ref: "#/components/schemas/UsedBackend"}
        halo: {$ref: "#/components/schemas/Triple"}
        padding: {$ref: "#/components/schemas/Triple"}
        periodic: {$ref: "#/components/schemas/Flags"}
        halo_axis: {$ref: "#/components/schemas/Axis"}
        in_place: {$ref: "#/components/schemas/StepFlagsInput"}
        transpose_op_weights: {type: array, minItems: 4, maxItems: 4, items: {type: number}}
        transpose_input_halo_extents: {$ref: "#/components/schemas/PerStepTriples"}
        transpose_output_halo_extents: {$ref: "#/components/schemas/PerStepTriples"}
        transpose_input_padding: {$ref: "#/components/schemas/PerStepTriples"}
        transpose_output_padding: {$ref: "#/components/schemas/PerStepTriples"}
        warmup: {$ref: "#/components/schemas/Count"}
        trials: {$ref: "#/components/schemas/Count", description: As many as were run.}
        steps: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Step"}}
        cycle_ms: {$ref: "#/components/schemas/Measure", description: The sum of the medians.}
        cost_ms:
          $ref: "#/components/schemas/Measure"
          description: The weighted sum of the means, which autotuning minimises.
        copy_ms:
          $ref: "#/components/schemas/Measure"
          description: All ranks copying their pencil once, timed in the same way.
        copy_fraction:
          {$ref: "#/components/schemas/Measure", description: steps x copy_ms / cycle_ms.}
        verified: {type: boolean, description: Every step's output was compared at every point.}
        ranks_per_device: {$ref: "#/components/schemas/Count"}
    Step:
      type: object
      additionalProperties: false
      required: [name, ms, gb_per_s, slowest_rank, weight]
      properties:
        name: {type: string}
        ms:
          type: object
          required: [min, median, mean, max, std]
          additionalProperties: false
          properties:
            min: {$ref: "#/components/schemas/Measure"}
            median: {$ref: "#/components/schemas/Measure"}
            mean: {$ref: "#/components/schemas/Measure"}
            max: {$ref: "#/components/schemas/Measure"}
            std: {$ref: "#/components/schemas/Measure"}
        gb_per_s:
          {$ref: "#/components/schemas/Measure", description: Read plus written over the median.}
        slowest_rank: {$ref: "#/components/schemas/Count", description: The rank that the others waited for.}
        weight: {type: number}
    Event:
      description: |
        A line of NDJSON, or the `data` of a server-sent event whose name is `event` and whose id
        counts from 1. The last is `end`, unless `wait` closes the stream first. After ten silent
        seconds comes `keep_alive`, which in server-sent events is a comment. `progress` events are
        thinned out when they come fast, and catch up whenever the count stands still.
      oneOf:
        - type: object
          allOf: [{$ref: "#/components/schemas/Progress"}]
          unevaluatedProperties: false
          required: [event]
          properties: {event: {const: progress}}
        - type: object
          allOf: [{$ref: "#/components/schemas/Case"}]
          unevaluatedProperties: false
          required: [event]
          properties: {event: {const: case}}
        - type: object
          allOf: [{$ref: "#/components/schemas/Skip"}]
          unevaluatedProperties: false
          required: [event]
          properties: {event: {const: skipped}}
        - type: object
          additionalProperties: false
          required: [event]
          properties: {event: {const: keep_alive}}
        - type: object
          additionalProperties: false
          required: [event, job]
          properties: {event: {const: end}, job: {$ref: "#/components/schemas/Job"}}
    Problem:
      type: object
      description: RFC 9457.
      additionalProperties: false
      required: [title, status, detail, code]
      properties:
        title: {type: string}
        status: {type: integer, minimum: 400, maximum: 599}
        detail: {type: string, description: "What was wrong, and what would work."}
        code:
          description: Stable, for programs. New ones may be added.
          enum: [
            invalid_json, invalid_npy,                                            # 400
            unauthorized,                                                         # 401
            foreign_host, foreign_origin, path_forbidden,                         # 403
            route_not_found, grid_not_found, field_not_found, job_not_found,
            file_not_found,                                                       # 404
            method_not_allowed,                                                   # 405
            name_taken, grid_in_use, field_changed, job_cancelled,                # 409
            cannot_resume,                                                        # 412
            body_too_large,                                                       # 413
            body_encoded,                                                         # 415
            range_beyond_end,                                                     # 416
            invalid_value, unknown_key, repeated_key, missing_key, limit_exceeded,
            array_mismatch, backend_unavailable, verify_mismatch, unreadable_file,
            idempotency_key_reused,                                               # 422
            cuda_error, mpi_error, nccl_error, nvshmem_error, system_error,
            wrong_result, interrupted,                                            # 500
            queue_full, too_many_transfers, shutting_down, history_unavailable,   # 503
            op_timeout,                                                           # 504
            out_of_memory, disk_full]                                             # 507
        param: {type: string, description: "The key, query parameter or header at fault."}
        rank: {$ref: "#/components/schemas/Count"}
        step: {$ref: "#/components/schemas/Count", description: "Of a pipeline, from 0."}
        case: {$ref: "#/components/schemas/Count", description: "Of a sweep, from 0."}
        line: {$ref: "#/components/schemas/Count", description: "Of a mistake in an expression, from 1."}
        column: {$ref: "#/components/schemas/Count", description: "Likewise."}
        job: {type: string, description: The id of the job that failed.}
        bytes_needed: {$ref: "#/components/schemas/Count"}
        bytes_free: {$ref: "#/components/schemas/Count"}
        mismatches: {$ref: "#/components/schemas/Count", description: From `verify`.}
        first: {$ref: "#/components/schemas/Triple", description: The first point that differs.}
        expected: {$ref: "#/components/schemas/Element"}
        actual: {$ref: "#/components/schemas/Element"}
