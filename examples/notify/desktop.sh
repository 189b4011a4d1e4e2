#!/bin/sh
# A notice on the desktop. In holt.yml: `notify: ./desktop.sh`. It needs jq.
message=$(jq -r .message)
if command -v notify-send >/dev/null; then
    notify-send -- Holt "$message"
else # macOS. The text is an argument, never a part of the script.
    osascript -e 'on run argv' -e 'display notification (item 1 of argv) with title "Holt"' \
        -e 'end run' -- "$message"
fi
