"""The Ohmni through its bot_shell, and an emulator. Experimental: nothing specifies it."""
