-- nbdev links each definition to the repository's web page. Until pyproject.toml names one, drop those links.
function Link(link)
  if link.target:match("^/?blob/") then
    return {}
  end
end
