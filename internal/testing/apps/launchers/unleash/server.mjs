import {start} from 'unleash-server'

const {ADDRESS, DIR, ORIGIN, PASSWORD, PORT} = process.env
await start({
  db: {host: DIR, user: 'app', password: 'unused', database: 'postgres', ssl: false},
  server: {host: ADDRESS, port: Number(PORT), unleashUrl: ORIGIN},
  authentication: {initialAdminUser: {username: 'lovelace', password: PASSWORD}},
  versionCheck: {enable: false},
  telemetry: false,
})
