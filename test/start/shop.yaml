# An API with what real documents have, and a resource cannot say.
openapi: 3.0.3
info: { title: "Shop\n---\nkind: Policy", version: 1 }
servers:
  - url: 'https://admin:hunter2@{region}.shop.invalid/v1/'
    variables: { region: { default: eu } }
  - url: https://staging.shop.invalid
paths:
  /pets:
    get: {}
    post:
      parameters:
        - { name: notify, in: query }
        - { name: page, in: Query }
        - { name: api_key, in: query }
        - { name: X-Shop, in: header, example: hunter2 }
      requestBody: &pet
        required: true
        content:
          application/json: { schema: { $ref: '#/components/schemas/Pet' } }
          application/xml: {}
  /pets/{pet-id}:
    parameters: [{ name: pet-id, in: path, schema: { type: integer } }]
    get: {}
    put: { requestBody: *pet }
    delete: {}
    trace: {}
  /pets/{id}.{format}:
    get: {}
  /Pets:
    get: {}
  /pets/{id}/feed:
    post: {}
  /files/{path}:
    get: {}
  /events:
    get: { responses: { 200: { content: { text/event-stream: {} } } } }
  /search?by=name:
    get: {}
  "/odd: [one] \e[31m\u202e":
    get: { parameters: [{ name: "X\e[2J\nok", in: header }] }
  /elsewhere:
    $ref: 'http://127.0.0.1:1/paths.yaml?token=hunter2#/elsewhere'
  /uploads:
    servers: [{ url: 'https://uploads.shop.invalid' }]
    post: {}
components:
  securitySchemes:
    inQuery: { type: apiKey, in: query, name: api_key }
    inHeader: { type: apiKey, in: header, name: X-Api-Key }
  schemas:
    Pet:
      type: object
      additionalProperties: false
      required: [id, name]
      properties:
        id: { type: integer, readOnly: true, format: int64, maximum: 9223372036854775807 }
        name: { type: string, minLength: 1, pattern: '^(?!admin)', default: hunter2 }
        price: { type: number, minimum: 0, exclusiveMinimum: true, multipleOf: 0.01 }
        kind: { type: string, enum: [cat, 'no', "two\n---\nlines"], nullable: true }
        parent: { $ref: '#/components/schemas/Pet' }
        owner: { $ref: 'people.yaml#/Owner' }
        born: { type: Date }
        '<<': { type: boolean }
        __proto__: { type: boolean }
