const {Server} = require('node:http')

// Signal K has no setting for its address.
const {listen} = Server.prototype
Server.prototype.listen = function (port, done) {
  return listen.call(this, port, process.env.ADDRESS, done)
}

process.env.SIGNALK_NODE_CONFIG_DIR = process.env.DIR
require('./node_modules/signalk-server/bin/signalk-server')
