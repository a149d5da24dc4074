const express = require('express')
const {Noco} = require('nocodb')

const app = express()
const server = require('node:http').createServer(app)
Noco.init({}, server, app).then(router => {
  app.use(router)
  server.listen(process.env.PORT, process.env.ADDRESS)
})
