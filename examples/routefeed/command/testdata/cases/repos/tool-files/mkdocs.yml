site_name: a
