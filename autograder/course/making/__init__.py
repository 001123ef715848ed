"""Makes a course, joins an nbgrader course, or refreshes one."""
