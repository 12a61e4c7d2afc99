name: analytics
profile: analytics
flags:
  send_anonymous_usage_stats: false
