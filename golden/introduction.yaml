# A fixture: golden data that never changes, shared by the scenarios that name this file in `ref`.
# It may also have `facts`, as a mapping of field to value.
answer_requirements:
  - Greets the user.
  - Says that it can help with "production plans", "stock" and "purchase orders".
