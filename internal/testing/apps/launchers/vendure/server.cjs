const {appendFileSync} = require('node:fs')
const {bootstrap, EventBus, ZoneEvent} = require('@vendure/core')
const {AdminUiPlugin} = require('@vendure/admin-ui-plugin')

const {ADDRESS, PASSWORD, PORT} = process.env
bootstrap({
  apiOptions: {hostname: ADDRESS, port: Number(PORT)},
  // These are the two methods of a new project.
  authOptions: {tokenMethod: ['bearer', 'cookie'], superadminCredentials: {identifier: 'lovelace', password: PASSWORD}},
  dbConnectionOptions: {type: 'sqljs', synchronize: true},
  paymentOptions: {paymentMethodHandlers: []},
  plugins: [AdminUiPlugin.init({route: 'admin', port: Number(PORT)})],
}).then(app => app.get(EventBus).ofType(ZoneEvent).subscribe(() => appendFileSync('zones', 'made\n')))
