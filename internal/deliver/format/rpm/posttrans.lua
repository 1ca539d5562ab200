-- Of what was moved aside, remove only what the earlier version had installed.
local function prune(dir)
  for _, name in ipairs(posix.dir(dir) or {}) do
    local stat = posix.stat(dir .. "/" .. name)
    if name ~= "." and name ~= ".." and stat and stat.type == "directory" then prune(dir .. "/" .. name) end
  end
  posix.rmdir(dir)
end
for aside, stale in pairs(bundle_moved and bundle_moved[record] or {}) do
  for _, name in ipairs(stale) do os.remove(aside .. name) end
  prune(aside)
  if posix.stat(aside) then print("a directory is now a link; what was left in it is in " .. aside) end
end
