version: 1
module: ${{ values.module | dump }}
profile: ${{ values.profile | dump }}
dedupe: ${{ values.dedupe | dump }}
topic: ${{ values.topic | dump }}
