<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Date>2024-03-01T09:00:00</Date><Author>ada</Author></RegistrationInfo>
  <Triggers><CalendarTrigger><StartBoundary>2024-03-02T03:00:00</StartBoundary></CalendarTrigger></Triggers>
  <Actions><Exec><Command>C:\Tools\backup.exe</Command></Exec></Actions>
</Task>
