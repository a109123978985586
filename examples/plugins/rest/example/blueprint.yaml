mortise: 1
inputs:
  api: { type: string, description: "Such as https://api.example.com/v1" }
  size: { type: integer, default: 3 }
resources:
  team:
    type: rest.object
    with:
      url: ${{ inputs.api }}/teams
      body:
        name: operations
        size: ${{ inputs.size }}
  lead:
    type: rest.object
    with:
      url: ${{ inputs.api }}/roles
      create_with: PUT
      body:
        title: lead
        team: ${{ team.id }}
outputs:
  team: ${{ team.url }}
