# A lab's server. docs/deployment.md explains the two passwords that go in .env, and the TLS proxy.
name: marrowmap

x-marrowmap: &marrowmap
  image: marrowmap:local
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    MARROWMAP_DATABASE_URL: postgresql://marrowmap:${POSTGRES_PASSWORD:?put one in .env}@postgres:5432/marrowmap
    MARROWMAP_REDIS_URL: redis://:${REDIS_PASSWORD:?put one in .env}@redis:6379/0
    MARROWMAP_URL: ${MARROWMAP_URL:-http://127.0.0.1:8050}
    MARROWMAP_IMPORT_ROOTS: ${IMPORT_FOLDER:+/imports}
    MARROWMAP_IDLE_MINUTES: ${MARROWMAP_IDLE_MINUTES:-}
    MARROWMAP_SETTLE_SECONDS: ${MARROWMAP_SETTLE_SECONDS:-}
    MARROWMAP_OIDC_ISSUER: ${MARROWMAP_OIDC_ISSUER:-}
    MARROWMAP_OIDC_CLIENT_ID: ${MARROWMAP_OIDC_CLIENT_ID:-}
    MARROWMAP_OIDC_CLIENT_SECRET: ${MARROWMAP_OIDC_CLIENT_SECRET:-}
    MARROWMAP_OIDC_NAME_CLAIM: ${MARROWMAP_OIDC_NAME_CLAIM:-}
    TZ: ${TZ:-UTC}
  volumes:
    - files:/data
    - ${IMPORT_FOLDER:-no-imports}:/imports:ro

services:
  web:
    <<: *marrowmap
    build: .
    command: [marrowmap, serve]
    ports: ["127.0.0.1:8050:8050"]
    networks: [outside, inside]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  worker:
    <<: *marrowmap
    pull_policy: never # The image is the one that web builds.
    command: [marrowmap, worker]
    deploy: {replicas: 2}
    healthcheck: {disable: true} # The image's check is the web server's.
    networks: [inside]
    depends_on:
      web: {condition: service_healthy} # It creates and migrates the tables.

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that cannot be made again, so it writes nothing, and evicts only the cache.
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?put one in .env}
      - --save
      - ""
      - --maxmemory
      - 1gb
      - --maxmemory-policy
      - volatile-lru
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put one in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
    networks: [inside]

  postgres:
    image: postgres:15
    restart: unless-stopped
    # Otherwise its log would quote the rows and statements that fail.
    command: [postgres, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: marrowmap
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, marrowmap]
      interval: 5s
    volumes:
      - records:/var/lib/postgresql/data
    networks: [inside]

networks:
  outside:
  inside: {internal: true}

volumes:
  files:
  records:
  no-imports:
