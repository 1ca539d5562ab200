-- Move aside each directory of the installed version that is to become a link.
local file = io.open(record)
if not file then return end
local listed = file:read("*a")
file:close()
bundle_moved = bundle_moved or {}
bundle_moved[record] = {}
for _, link in ipairs(links) do
  local dir, stat = prefix .. link, posix.stat(prefix .. link)
  if stat and stat.type == "directory" and not posix.rmdir(dir) then
    local ours, stale = false, {}
    for entry in listed:gmatch("{[^{}]*}") do
      local name = entry:match('"path": "([^"]*)"') or ""
      if name:sub(1, #link + 1) == link .. "/" then
        ours = true
        if not entry:find('"config": true') then stale[#stale + 1] = name:sub(#link + 1) end
      end
    end
    local aside = dir .. ".rpmmoved"
    while posix.stat(aside) do aside = aside .. "~" end
    if ours and os.rename(dir, aside) then bundle_moved[record][aside] = stale end
  end
end
