import { AUTHZ_FILTER } from '../../core/envoy/contract.ts';
import { extension, type Config } from './values.ts';

export const LINKS_FILTER = 'links';

/** As core/dialects/links.ts does for the answers that pass through commit. authz names the origins. */
const SCRIPT = `
function envoy_on_response(handle)
  local said = handle:streamInfo():dynamicMetadata():get("${AUTHZ_FILTER}")
  if not (said and said.linksTo) then return end
  local function replace(url)
    for origin in said.linksFrom:gmatch("%S+") do
      local rest = url:sub(#origin + 1)
      if url:sub(1, #origin) == origin and (rest == "" or rest:find("^[/?#]")) then return said.linksTo .. rest end
    end
    return url
  end
  local headers = handle:headers()
  local link, location = headers:get("link"), headers:get("location")
  if link then headers:replace("link", (link:gsub("<([^<>]*)", function(url) return "<" .. replace(url) end))) end
  if location then headers:replace("location", replace(location)) end
end`;

/** Off, but on the routes that need it. */
export function linksFilter(): Config {
  const lua = { default_source_code: { inline_string: SCRIPT } };
  return { ...extension(LINKS_FILTER, 'filters.http.lua.v3.Lua', lua), disabled: true };
}
