# Backstage has no built-in action that runs a program. So this template
# publishes a kgen.yaml, and the new repository's own workflow runs kgen.
apiVersion: scaffolder.backstage.io/v1beta3
kind: Template
metadata:
  name: kafka-service
  title: Kafka service in Go
  description: A service that keeps the delivery guarantee you choose.
spec:
  type: service
  parameters:
    - title: The service
      required: [repoUrl, owner, topic, profile, dedupe]
      properties:
        repoUrl:
          title: Repository
          type: string
          ui:field: RepoUrlPicker
          ui:options: {allowedHosts: [github.com]}
        owner:
          title: Owner
          type: string
          ui:field: OwnerPicker
        topic:
          title: Topic
          type: string
          pattern: "^[a-zA-Z0-9._-]+$"
        profile:
          title: What may a crash do?
          type: string
          enum: [at-least-once, exactly-once-store, ledger, at-most-once]
          enumNames:
            - Repeat some events, but lose none
            - Neither repeat nor lose an effect in our database
            - The same for money movements, with the platform's settings
            - Lose some events, but repeat none
      dependencies:
        profile:
          oneOf:
            - properties:
                profile: {enum: [exactly-once-store]}
                dedupe: {title: Database, type: string, enum: [postgres, redis], default: postgres}
            - properties:
                profile: {enum: [ledger]}
                dedupe: {title: Database, type: string, enum: [postgres], default: postgres}
            - properties:
                profile: {enum: [at-least-once, at-most-once]}
                dedupe: {title: Database, type: string, enum: [none], default: none}
  steps:
    - id: answers
      name: Write the answers
      action: fetch:template
      input:
        url: ./skeleton
        copyWithoutTemplating: [.github/workflows/*]
        values:
          # Every service is generated under this policy, which refuses a choice that it does not allow.
          profiles: https://git.example.com/platform/profiles#v1
          module: github.com/${{ (parameters.repoUrl | parseRepoUrl).owner }}/${{ (parameters.repoUrl | parseRepoUrl).repo }}
          name: ${{ (parameters.repoUrl | parseRepoUrl).repo }}
          owner: ${{ parameters.owner }}
          topic: ${{ parameters.topic }}
          profile: ${{ parameters.profile }}
          dedupe: ${{ parameters.dedupe }}
    - id: publish
      name: Publish
      action: publish:github
      input:
        repoUrl: ${{ parameters.repoUrl }}
        defaultBranch: main
        protectDefaultBranch: false
    - id: register
      name: Register
      action: catalog:register
      input:
        repoContentsUrl: ${{ steps.publish.output.repoContentsUrl }}
        catalogInfoPath: /catalog-info.yaml
  output:
    links:
      - title: Repository
        url: ${{ steps.publish.output.remoteUrl }}
