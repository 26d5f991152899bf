# SPDX-License-Identifier: GPL-3.0-or-later
set(CMAKE_AUTOMOC ON)

# State, jobs and models, with no widgets.
cairn_layer(models SOURCES
    folderclock.cpp poller.cpp session.cpp settings.cpp sweep.cpp theme.cpp watcher.cpp
    jobs/jobrunner.cpp
    models/checkpointmodel.cpp models/comparisonrows.cpp models/csvexport.cpp models/health.cpp models/leaderboard.cpp
    models/plot.cpp models/reports.cpp models/rowsmodel.cpp models/runtreemodel.cpp models/tensortree.cpp
    models/chart.cpp models/chartboard.cpp models/historyloader.cpp models/runfacts.cpp models/runfilter.cpp
    models/samplegrid.cpp models/samplestore.cpp models/sweepaxes.cpp models/diskmap.cpp models/planlines.cpp models/plantreemodel.cpp models/ticks.cpp
            models/trace.cpp models/treemap.cpp
    USES api base
    PUBLIC Qt6::Widgets
    PRIVATE Qt6::Svg)
file(GLOB icons CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/icons/*.svg)
qt_add_resources(cairn_models look PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
    FILES ${icons} ${PROJECT_SOURCE_DIR}/resources/style.qss)

file(GLOB forms CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ui/*.ui)
qt_wrap_ui(form_headers ${forms})
add_library(cairn_views STATIC ${form_headers}
    changes.cpp cleanups.cpp commands.cpp derivations.cpp evaluations.cpp mainwindow.cpp preferences.cpp windowactions.cpp
    pages/comparepage.cpp pages/diskpage.cpp pages/emptypage.cpp pages/overviewpage.cpp pages/runpage.cpp
    plots/annotations.cpp plots/histogramview.cpp plots/layerviews.cpp plots/metricplot.cpp plots/plotcanvas.cpp
    plots/plotcard.cpp plots/runplot.cpp plots/sharebar.cpp plots/treemapview.cpp
    views/banner.cpp views/cells.cpp views/compressoptions.cpp views/devicechooser.cpp views/driftpanel.cpp
    views/elidedlabel.cpp views/inspector.cpp views/jobspanel.cpp views/jobstatus.cpp views/pathfield.cpp
    views/plandialog.cpp
    views/problemsbar.cpp views/pruneoptions.cpp views/registerform.cpp views/runsidebar.cpp views/seriesbar.cpp
    views/summarycard.cpp
    views/tableview.cpp views/tensorpanel.cpp views/weightsform.cpp
    pages/chartspage.cpp pages/configurationpage.cpp pages/samplespage.cpp
    plots/chartgrid.cpp plots/chartpicture.cpp plots/strokes.cpp plots/sweepplots.cpp
    views/chartlegend.cpp views/columnchooser.cpp views/evaluateform.cpp views/parts.cpp views/promoteform.cpp
    views/sampleviews.cpp views/sweeppanel.cpp
    views/outcomeform.cpp views/plantree.cpp views/savedrulesbutton.cpp
    downloads.cpp loginprompts.cpp slurmjobs.cpp views/linkbar.cpp views/remotebrowser.cpp views/submitdialog.cpp)
target_include_directories(cairn_views SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cairn_views PUBLIC cairn_models PRIVATE QCustomPlotQt6::QCustomPlotQt6)

# Only main() sees the service and the way to other machines, in order to make them.
add_executable(cairn main.cpp)
target_link_libraries(cairn PRIVATE cairn_views cairn_remote cairn_service)
add_dependencies(cairn cairn_assistants)
