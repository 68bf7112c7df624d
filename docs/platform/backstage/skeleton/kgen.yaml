version: 6
profiles: ${{ values.profiles | dump }}
module: ${{ values.module | dump }}
profile: ${{ values.profile | dump }}
dedupe: ${{ values.dedupe | dump }}
topic: ${{ values.topic | dump }}
