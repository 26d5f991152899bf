# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(service
    SOURCES analysing.cpp browsing.cpp calculators.cpp changelog.cpp changing.cpp deriving.cpp fetching.cpp freeing.cpp locator.cpp
            measuring.cpp picking.cpp planner.cpp
            planstore.cpp recovery.cpp roster.cpp selecting.cpp service.cpp validations.cpp watch.cpp
            jobs/drafting.cpp jobs/draftstore.cpp jobs/following.cpp jobs/working.cpp
    USES analysis api base batch catalog engine operations policy)
