display_information:
  name: Duebell
  description: Tells the right person about cases, deadlines, overdue tickets and anything that a query finds. No alert lost, none sent twice.
features:
  app_home:
    home_tab_enabled: true
    # Direct messages arrive here. Duebell reads no replies.
    messages_tab_enabled: true
    messages_tab_read_only_enabled: true
  bot_user:
    display_name: Duebell
  slash_commands:
    # To rename one, change it here and in slack.commands.
    - command: /overdue
      description: Overdue tickets, breakdowns and reports
      usage_hint: "me | soon | snooze | unsnooze | @person | team | by | trend | export | report | help"
      should_escape: true
    - command: /alerts
      description: How alerts are doing, why one came, and your leave
      usage_hint: "me | why | away | back | status | run | pause | resume | help"
      should_escape: true
oauth_config:
  scopes:
    # chat:write.public is left out on purpose: it allows posts that cannot be looked for.
    bot:
      - chat:write
      - commands
      - channels:history
      - groups:history
      - channels:read
      - groups:read
      - users:read        # removable with mentions = "username"
      - users:read.email  # removable: usernames are then matched to the email's local part
      - im:write          # these three are for direct = true, and im:write for /overdue export too
      - im:read
      - im:history
      - files:write       # for /overdue export
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
