display_information:
  name: Duebell
  description: "Case alerts and overdue tickets: none lost, none sent twice"
features:
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: false
  bot_user:
    display_name: Duebell
  slash_commands:
    # To rename one, change it here and in slack.commands.
    - command: /overdue
      description: Overdue tickets
      usage_hint: me | @person | soon | team | by store | help
      should_escape: true
    - command: /alerts
      description: Case alerts
      usage_hint: status | why CASE | away UNTIL @cover | back | help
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
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
