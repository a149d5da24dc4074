// What things are called. Words only add to or take from the evidence of a
// page's structure, so a language that is missing here still has a chance.

// plain folds case, accents, camelCase and punctuation: "Se-Connecter" and
// "seConnecter" both become "se connecter".
function plain(text) {
  // Most entries below are plain already, and they are read anew in every document.
  if (/^[a-z0-9]*$/.test(text)) return text;
  return text
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[\s!-/:-@[-`{-~’‘“”«»…·→←]+/g, " ")
    .replace(/(?<=\p{Script=Han}) (?=\p{Script=Han})/gu, "")
    .trim();
}

// words returns a test of plain text for any entry of a comma-separated list.
// An entry is a whole word or phrase; with a final * it is the start of one.
function words(list) {
  let pattern;
  return (text) => {
    pattern ??= patternOfList(list);
    return pattern.test(text);
  };
}

function patternOfList(list) {
  const alternatives = list.split(",").map((entry) => patternOfEntry(entry.trim()));
  return new RegExp(`(?<![a-z])(?:${alternatives.join("|")})`);
}

function patternOfEntry(entry) {
  const ending = entry.endsWith("*") ? "" : "(?![a-z])";
  return plain(entry).replaceAll(" ", " ?") + ending;
}

const says = {
  logIn: words(`
    log in, sign in, log on, sign on, log me in, sign me in, authenticate, session new, sessions new, anmelden,
    anmeldung, einloggen, connexion, connecter, connectez vous, identifier vous, s'identifier, iniciar sesión,
    inicia sesión, inicio de sesión, entrar, acceder, acceso, ingresar, ingresa, iniciar sessão, acessar, accedi,
    accesso, entra, inloggen, aanmelden, logga in, logg inn, log ind, kirjaudu, kirjautu*, zaloguj*, logowanie,
    přihlásit, přihlášení, prihlásiť, bejelentkez*, belépés, autentificare, conectare, prijava, prijavi*, giriş,
    oturum aç*, masuk, đăng nhập, войти, вход, увійти, вхід, влез, σύνδεση, είσοδος, ログイン, サインイン, 登录, 登入,
    登錄, 로그인, تسجيل الدخول, دخول, ورود, התחבר, כניסה, लॉग इन, लॉगिन, साइन इन, เข้าสู่ระบบ
  `),
  signUp: words(`
    sign up, sign me up, regist*, create account, create an account, create your account, create my account,
    create a free account, create free account, new account, join, get started, start free, free trial, start trial,
    try free, konto erstellen, konto anlegen, inscri*, créer un compte, créer mon compte, crear cuenta,
    crear una cuenta, criar conta, cadastr*, iscriviti, crea account, crea un account, account aanmaken, skapa konto,
    opprett*, opret*, rekisteröidy, luo tili, zarejestruj*, rejestracja, załóż konto, regisztr*, înregistr*, kayıt ol,
    kaydol, üye ol, daftar, đăng ký, регистр, реєстр, создать аккаунт, εγγραφή, 新規登録, 会員登録, アカウント作成,
    注册, 註冊, 회원가입, إنشاء حساب, הרשמה, สมัคร
  `),
  logOut: words(`
    log out, sign out, log off, abmelden, déconnexion, cerrar sesión, sair, esci, выйти, ログアウト, 退出
  `),
  next: words(`
    continue, next, submit, proceed, go, enter, ok, unlock, weiter, fortfahren, absenden, continuer, suivant, valider,
    continuar, siguiente, próximo, avançar, avanti, continua, volgende, doorgaan, verder, nästa, fortsätt, neste, næste,
    seuraava, jatka, dalej, další, pokračovat, tovább, devam, ileri, lanjut*, tiếp*, далее, продолжить, далі, 次へ,
    続行, 続ける, 下一步, 继续, 繼續, 다음, 계속, التالي, متابعة, המשך
  `),
  verify: words(`
    verif*, confirm*, validate, bestätigen, prüfen, vérifier, conferma, bevestig*, potwierdź, doğrula, подтвердить,
    確認, 認証, 验证, 确认, 확인, تحقق
  `),
  forgot: words(`
    forgot*, reset, recover*, lost, trouble, can't, help, vergessen, oublié*, olvid*, esquec*, dimentica*, vergeten,
    glömt, glemt, unohtu*, unohdit*, nie pamiętam, zapomn*, unuttum, lupa, quên, забыли, забули, 忘, 찾기, نسيت, שכח
  `),
  newPassword: words(`
    new password, neues passwort, nouveau mot de passe, nueva contraseña, nova senha, nuova password, новый пароль,
    新しいパスワード, 新密码
  `),
  haveAccount: words(`
    already, have an account, existing, returning, bereits, schon, déjà, ya tienes, ya tengo, já tem, já tenho, уже,
    已有
  `),
  haveNone: words(`
    don't have, do not have, no account, not have, yet, need an account, kein*, pas de compte, pas encore, no tienes,
    não tem, нет
  `),
  provider: words(`
    google, github, git hub, gitlab, apple, microsoft, facebook, twitter, linked in, discord, slack, okta, yahoo,
    amazon, twitch, spotify, wechat, kakao, naver, yandex, with x, sso, saml, oauth*, oidc, single sign on, social,
    wallet, 微信
  `),
  singleSignOn: words(`sso, saml, oidc, single sign on`),
  noPassword: words(`
    passkey*, pass key, security key, webauthn, magic, link, passwordless, without password, without a password, qr,
    sms, send code, send a code, send me, email me, with a code, with code, one time, as guest, as a guest, demo, lien,
    enlace, ссылк, リンク, 扫码, 短信, 验证码
  `),
  withOther: words(`in with, continue with, in using, in via, mit, avec, con, com, met, через`),
  aside: words(`
    cancel, back, close, clear, change, edit, resend, not you, skip, another, different, backup, show, hide, reveal,
    toggle, visibility, eye, abbrechen, zurück, anzeigen, annuler, retour, afficher, cancelar, volver, voltar, mostrar,
    annulla, indietro, mostra, отмена, назад, показать, 戻る, 表示, 取消, 返回, 显示, 취소
  `),

  user: words(`
    user*, login, log in, account, identifier, identity, e mail, mail, uid, benutzer*, nutzer*, utilisateur,
    identifiant, courriel, usuario, correo, utente, gebruiker*, användar*, bruker*, käyttäjä*, sähköposti*, e post*,
    użytkownik*, kullanıcı*, логин, почта, пользовател, メール, ユーザー, 用户, 账号, 帳號, 邮箱, 아이디, 이메일,
    البريد, المستخدم
  `),
  password: words(`
    password, passwort, kennwort, mot de passe, contraseña, senha, wachtwoord, lösenord, passord, adgangskode,
    salasana*, hasł*, heslo, heslem, jelsz*, şifre*, parola, парол, パスワード, 密码, 密碼, 비밀번호, كلمة المرور,
    credentials
  `),
  otherField: words(`
    search*, query, newsletter*, subscri*, mailing, mailchimp, waitlist, wait list, notify, updates, in the loop,
    keep me posted, digest, coupon, promo*, invit*, referral, contact, feedback, comment*, message, suche*, abonn*,
    recherche*, infolettre, buscar, suscri*, boletín, pesquis*, assin*, cerca, zoek*, nieuwsbrief, nyhetsbrev,
    prenumer*, uutiskirje*, szukaj, bülten*, поиск, подпис, рассылк, 検索, 購読, メルマガ, 搜索, 订阅, 검색, 구독
  `),
  account: words(`
    account, my account, profile, member*, portal, dashboard, console, open app, launch app, go to app, user menu,
    konto, compte, espace client, cuenta, conta, кабинет, マイページ, アカウント, 账户
  `),
  menu: words(`menu, hamburger, navigation, more options, other options, other ways, menü, меню, メニュー, 菜单`),

  remember: words(`
    remember*, keep me, stay, persist*, trust*, don't ask, do not ask, this device, this browser, days, bleiben, merken,
    vertrau*, souvenir, rester, confiance, recordar*, recuérda*, mantener, confiar, lembr*, manter, ricorda*, resta,
    onthoud*, blijf, kom ihåg, husk, muista*, zapamiętaj, hatırla, ingat, запомнить, доверя, 保持, 記憶, 信頼, 记住,
    記住, 信任, 자동 로그인, 유지, تذكر, זכור
  `),
  otherChoice: words(`
    terms, agree*, accept*, privacy, consent, marketing, offers, news, public, shared, don't remember, do not remember,
    anonym*, guest, gast, invité, agb, öffentlich*, conditions, términos, termos, соглас, чужой, 同意
  `),

  code: words(`
    code, otp, totp, 2fa, mfa, two factor, one time, authenticator, verif*, token, pin, passcode, código, codice, kod,
    kode, koodi, код, コード, 验证码, 驗證碼, 코드, 인증, رمز, קוד
  `),
  authenticator: words(`authenticator*, authentication app, totp, authentifizierungs app, autenticador`),
  spareCode: words(`backup, recovery`),

  consent: words(`
    cookie*, consent*, gdpr, privacy, tracking, onetrust, cmp, datenschutz, einwilligung, confidentialité, traceurs,
    privacidad*, eväste*, kakor, ciasteczk*, çerez*, süti*, куки, クッキー, 쿠키
  `),
  decline: words(`
    reject*, declin*, deny, refus*, disagree, necessary, essential*, required only, only required, no thanks, not now,
    opt out, no thank you, nein, non merci, no gracias, essencia*, esencial*, essentiel*, essenzial*, do not accept,
    don't accept, without accepting, ablehnen, notwendig*, essenziell*, erforderlich*, sans accepter, nécessaires,
    rechaz*, necesarias, rejeit*, recus*, necessári*, rifiut*, senza accettare, weiger*, afwijzen, noodzakelijk*,
    avvisa, neka, avvis, afvis, nödvändig*, nødvendig*, hylkää, välttämät*, odrzuć*, niezbędne, odmítnout, elutasít*,
    reddet, tolak, từ chối, отклонить, отказ, необходим, відхилити, απόρριψη, 拒否, 拒绝, 拒絕, 거부, رفض, דחה
  `),
  manage: words(`
    manage, preferences, settings, customi*, options, einstellungen, personnaliser, paramét*, configurar, personalizza
  `),
  save: words(`save, confirm my, confirm choices, allow selection, speichern, enregistrer, guardar, salva`),
  dismiss: words(`
    close, dismiss, later, skip, x, ×, ✕, ✖, schließen, fermer, cerrar, fechar, chiudi, sluiten, закрыть, 閉じる, 关闭,
    닫기
  `),
  accept: words(`
    accept*, agree, allow*, ok, okay, got it, understand, understood, continue, akzeptieren, zustimmen, verstanden,
    einverstanden, acept*, entendido, aceit*, accett*, akkoord, godkänn*, hyväksy*, akceptuj*, kabul, принять, 同意,
    接受, 동의
  `),

  tenant: words(`
    tenant, organization, organisation, company, workspace, realm, subdomain, database, mandant, firma, empresa,
    société
  `),
  optional: words(`optional*, facultatif, opcional`),
  brand: words(`
    google, github, git hub, gitlab, apple, facebook, twitter, linked in, discord, slack, yahoo, amazon, twitch,
    spotify, wechat, kakao, naver, yandex, with x, wallet, bitbucket, 微信
  `),
  signOnRoute: words(`sso, saml*, oauth*, oidc, open id, idp, broker`),
  smallPrint: words(`
    terms, privacy, imprint, impressum, legal, help, support, contact, about, docs, documentation, status, powered by,
    language, english, theme, home, learn more, cookie*, copyright
  `),

  // The pages between the password and the session.
  home: words(`dashboard, home, overview, hello, hi, welcome, profile, settings, preferences, inbox, my account`),
  must: words(`
    must, need to, needs to, have to, required, requires, require, mandatory, to continue, before you continue,
    before continuing, before you can, to proceed, müssen, erforderlich, devez, obligatoire, debe, debes
  `),
  stay: words(`
    stay signed in, stay logged in, keep me signed in, keep me logged in, keep you signed in, remain signed in,
    trust this, remember this, remember me, angemeldet bleiben, rester connecté, mantener la sesión,
    continuar conectado, rimanere connessi, aangemeld blijven, не выходить, サインインの状態を維持, 保持登录
  `),
  yes: words(`yes, stay, keep, trust, remember, ja, oui, sí, sim, да, はい, 是`),
  no: words(`no, not, don't, never, cancel, nein, non, não, nee, нет, いいえ, 否`),
  later: words(`
    skip*, not now, later, no thanks, no thank you, not right now, another time, not yet, continue without, dismiss,
    überspringen, später, nicht jetzt, plus tard, ignorer, pas maintenant, omitir, más tarde, ahora no, agora não,
    пропустить, позже, スキップ, 後で, 跳过
  `),
  offer: words(`
    passkey*, pass key, faster, phone number, mobile number, recovery, backup email, get the app, download,
    notifications, newsletter, protect your, secure your, windows hello, face id, fingerprint, biometric*,
    go passwordless
  `),
  grant: words(`
    authorize, authorise, authorization, authorisation, consent, permission*, grant*, access to, access your, to access,
    wants access, like access, requesting access, requests access, is requesting, scopes, share your, autoris*,
    autoriz*, zugriff, berechtigung*, toegang, доступ, アクセス, 授权
  `),
  allow: words(`
    allow, authorize, authorise, accept, approve, grant, yes, confirm, consent, continue, agree, zulassen, erlauben,
    akzeptieren, ja, autoris*, autoriz*, accepter, permitir, aceptar, toestaan, разрешить, 許可, 同意, 允许, 授权
  `),
  choose: words(`
    choose, select, pick, which, wähle*, auswählen, choisi*, sélection*, elige, elegir, seleccion*, escolh*, scegli,
    kies, выбер, 選択, 选择
  `),
  choosable: words(`
    account*, workspace*, organization*, organisation*, org, tenant*, team*, company, konto, arbeitsbereich, compte,
    espace, cuenta, conta, organiza*, аккаунт, アカウント, 帐户, 账号
  `),
  another: words(`another, different, other account, add account, add an account, anderes, autre, otra, outra, друг`),
  notAnEntry: words(`create, new, add, remove, forget, join, cancel, back, close, manage`),
  terms: words(`
    terms, conditions, agreement, eula, privacy policy, privacy notice, acceptable use, usage policy, tos, agb,
    nutzungsbedingungen, términos, condiciones, termos, termini, voorwaarden, условия, 利用規約, 条款
  `),
  agree: words(`
    accept*, agree*, acknowledge, akzeptier*, zustimmen, stimme, acept*, aceit*, accett*, akkoord, приним, принять,
    同意, 接受
  `),
  change: words(`
    change*, update*, new, reset, set, choose, create, renew, temporary, änder*, neues, modifi*, nouveau, cambi*, nueva,
    alter*, nova, смен, измен, 変更, 修改
  `),
  expired: words(`expired, abgelaufen, expiré, caducad*, expirad*, scadut*, verlopen, истек, 期限, 过期`),
  factor: words(`
    two factor, 2 factor, two step, 2 step, multi factor, second factor, 2fa, mfa, totp, otp, authenticator*, passkey*,
    security key*, webauthn, zwei faktor*, deux facteurs, dos pasos, dos factores, двухфактор, 二段階, 双重
  `),
  setUp: words(`
    set up, setting up, enable, enrol*, configur*, register, registration, add, activate, create, turn on, einricht*,
    aktivier*, activer, activar, настро, 設定, 设置
  `),
  showsKey: words(`
    scan the, scan this, qr code, barcode, secret key, setup key, enter this key, more information required
  `),
  closed: words(`
    maintenance, be back, back soon, back shortly, temporarily unavailable, upgrading, wartung*, mantenimiento
  `),
  wrong: words(`
    wrong, incorrect, invalid, failed, not valid, not correct, not match, not recogni*, expired, locked, disabled,
    denied, falsch*, ungültig*, inválid*, невер
  `),

  humanCheck: words(`
    captcha*, recaptcha*, hcaptcha*, turnstile, altcha, geetest, arkose*, funcaptcha, challenges cloudflare,
    human check, human verification, security challenge, bot check
  `),
  proveHuman: words(`
    not a robot, not a bot, you are human, you are a human, you're human, you're a human, i am human, i'm human,
    are you human, are you a robot, press and hold, press hold, slide to verify, complete the puzzle,
    characters you see, characters in the image, kein roboter, ein mensch, pas un robot, êtes humain, no soy un robot,
    eres humano, não sou um robô, non sono un robot, geen robot, не робот, вы человек, я человек, jestem robotem,
    robot değilim, ロボットではありません, 人間であること, 人机验证, 人机身份验证, 真人, 滑块, 로봇이 아닙니다,
    drag the slider, puzzle piece, select all images, select all squares
  `),
  robot: words(`robot*, bot, human*, mensch, humain, uman*, робот, человек`),
};
