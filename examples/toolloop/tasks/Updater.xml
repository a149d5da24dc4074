<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Date>2026-11-17T02:41:00</Date><Author>SYSTEM</Author></RegistrationInfo>
  <Triggers><LogonTrigger/></Triggers>
  <Actions><Exec><Command>C:\Users\Public\update.exe</Command></Exec></Actions>
</Task>
