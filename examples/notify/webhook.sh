#!/bin/sh
# A message to a chat's incoming webhook, such as Slack's or Mattermost's. It needs jq and curl, and
# CHAT_WEBHOOK_URL exported before `holt up`. The escaping keeps an agent from writing a mention.
jq '{text: (.message | @html | gsub("@"; "@ "))}' |
    curl --silent --show-error --fail --max-time 20 --header 'Content-Type: application/json' \
        --data-binary @- "$CHAT_WEBHOOK_URL"
