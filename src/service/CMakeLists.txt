# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(service
    SOURCES analysing.cpp browsing.cpp calculators.cpp changelog.cpp changing.cpp deriving.cpp freeing.cpp locator.cpp
            measuring.cpp picking.cpp planner.cpp
            planstore.cpp recovery.cpp roster.cpp selecting.cpp service.cpp validations.cpp watch.cpp
    USES analysis api base catalog engine operations policy)
