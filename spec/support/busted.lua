-- Runs busted under whichever interpreter runs this. Debian installs it for Lua 5.1 to 5.4 by version.
require("busted.runner")({ standalone = false })
