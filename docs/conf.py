project = "jgsp"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
autodoc_member_order = "bysource"
autodoc_typehints = "none"
myst_heading_anchors = 2
napoleon_use_ivar = True
